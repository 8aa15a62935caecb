"""Follows a syntax tree to the programs that it would start and the files that they would use."""
