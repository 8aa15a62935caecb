"""Turns the text of a shell command into a small syntax tree."""
