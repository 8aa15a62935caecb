"""Sayso for the OpenAI Agents SDK."""

from sayso.hosts.frameworks import needing_extra

with needing_extra("openai-agents"):
    from sayso.hosts.frameworks.openai_agents import guard, request_of

__all__ = ["guard", "request_of"]
