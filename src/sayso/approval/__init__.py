"""Requests, phrases, the prompt and the rule file. Private to Sayso."""
