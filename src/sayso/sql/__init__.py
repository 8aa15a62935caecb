"""Works out which tables and columns a SQL statement reads and writes. Private to Sayso."""
