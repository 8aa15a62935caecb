"""Adapters for agent frameworks. Each module needs its extra, and names its public parts."""
