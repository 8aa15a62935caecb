"""The hash chain, redaction and explanations. Private to Sayso."""
