"""Benchmarks. `make bench` runs them all; each also runs as `python -m benchmarks.NAME`."""
