"""The commands. Private to Sayso."""
