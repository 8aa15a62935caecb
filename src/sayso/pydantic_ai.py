"""Sayso for Pydantic AI."""

from sayso.hosts.frameworks import needing_extra

with needing_extra("pydantic-ai"):
    from sayso.hosts.frameworks.pydantic_ai import SaysoCapability

__all__ = ["SaysoCapability"]
