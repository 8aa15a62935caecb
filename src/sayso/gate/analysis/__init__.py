"""Looks back and ahead without permitting anything: replay, suggestions, tests and handoffs."""
