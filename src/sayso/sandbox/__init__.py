"""Holds a command to the limits of the policy, and keeps snapshots. Private to Sayso."""
