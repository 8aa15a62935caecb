"""Vocabulary, errors and plumbing that every layer shares. Private to Sayso."""
