"""Sayso for LangChain agents."""

from sayso.hosts.frameworks import needing_extra

with needing_extra("langchain"):
    from sayso.hosts.frameworks.langchain import SaysoMiddleware

__all__ = ["SaysoMiddleware"]
