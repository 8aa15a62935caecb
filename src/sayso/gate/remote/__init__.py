"""The client of a server, and what the two say to each other."""
