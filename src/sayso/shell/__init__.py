"""Works out what a shell command runs, reads and writes. Private to Sayso."""
