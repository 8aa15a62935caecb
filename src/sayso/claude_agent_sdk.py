"""Sayso for the Claude Agent SDK."""

from sayso.hosts.frameworks import needing_extra

with needing_extra("claude-agent-sdk"):
    from sayso.hosts.frameworks.claude_agent_sdk import guard, request_of

__all__ = ["guard", "request_of"]
