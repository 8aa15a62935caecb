"""Requests, the inbox and exceptions: every change of a request's state."""
