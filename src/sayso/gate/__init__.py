"""Gathers facts, decides, asks and records. Private to Sayso."""
