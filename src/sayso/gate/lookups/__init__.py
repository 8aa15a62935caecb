"""Relationships that are fetched when a decision needs them."""
