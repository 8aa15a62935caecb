"""The parts of single sign-on: its settings, and what the claims of a token mean."""
