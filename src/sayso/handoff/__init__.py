"""Reads what one agent left for the next. Private to Sayso."""
