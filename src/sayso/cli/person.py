"""Tells a person at their own terminal from an agent."""

import os
import sys
from typing import TYPE_CHECKING

from sayso.base.account import account_name
from sayso.base.errors import RefusedError

if TYPE_CHECKING:
    from sayso.approval.requests import Person
    from sayso.gate.admin.actors import Account

# Each is set by a host, or by `sayso launch`, for the commands that its agent runs.
AGENT_VARIABLES = (
    "SAYSO_RUN",
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
    "CODEX_THREAD_ID",
    "CODEX_SANDBOX",
    "CODEX_SANDBOX_NETWORK_DISABLED",
    "CODEX_CI",
    "CODEX_MANAGED_BY_NPM",
    "GEMINI_CLI",
    "CURSOR_AGENT",
    "OPENCODE",
    "AI_AGENT",
)


def why_no_person() -> str | None:
    if variable := next(filter(os.environ.get, AGENT_VARIABLES), None):
        return f"{variable} is set, so this is an agent's shell"
    if not (sys.stdin and sys.stdin.isatty() and (sys.stdout.isatty() or sys.stderr.isatty())):
        return "there is no terminal here"
    return None


def require_person(action: str) -> "Person":
    from sayso.approval.requests import Person

    if problem := why_no_person():
        raise RefusedError(f"{action} needs a person at their own terminal, and {problem}")
    return Person(account_name(), "terminal")


def this_account() -> "Account":
    from sayso.gate.admin.actors import Account

    return Account(account_name())
