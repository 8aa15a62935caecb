"""The HTTP API and the web inbox. Private to Sayso."""
