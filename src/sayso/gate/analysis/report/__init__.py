"""Sums up what agents did in a run or a span of time, and what is still blocked."""
