"""Loading and checking policies. Private to Sayso."""
