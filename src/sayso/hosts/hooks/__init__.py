"""Hooks for coding agents: thin translations to the one decision path."""
