"""Gathers facts, decides and commits; starts and ends runs."""
