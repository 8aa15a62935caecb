"""The hosts that Sayso has hooks for."""

from sayso.hosts.hooks.claude import Claude
from sayso.hosts.hooks.codex import Codex
from sayso.hosts.hooks.gemini import Gemini
from sayso.hosts.hooks.host import Host

HOSTS: dict[str, Host] = {host.name: host for host in (Claude(), Codex(), Gemini())}
