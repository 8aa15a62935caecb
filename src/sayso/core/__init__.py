"""The decision. It does no I/O of its own. Private to Sayso."""
