"""Sayso: a gate between AI agents and their tools."""
