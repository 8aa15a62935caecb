"""Sayso: a gate between AI agents and their tools.

The names listed here are the public API. Every submodule is private unless the manual names it.
"""

TYPE_CHECKING = False  # `typing` is slow to import, and a hook starts on every tool call
if TYPE_CHECKING:
    from sayso.approval.approver import Answer as Answer
    from sayso.approval.approver import ApprovalRequest as ApprovalRequest
    from sayso.approval.terminal import TerminalApprover as TerminalApprover
    from sayso.base.errors import PolicyError as PolicyError
    from sayso.base.errors import SaysoError as SaysoError
    from sayso.core.decision import Decision as Decision
    from sayso.core.decision import Denied as Denied
    from sayso.gate.library.gate import Gate as Gate
    from sayso.gate.library.run import Run as Run

_HOMES = {
    "Answer": "approval.approver",
    "ApprovalRequest": "approval.approver",
    "Decision": "core.decision",
    "Denied": "core.decision",
    "Gate": "gate.library.gate",
    "PolicyError": "base.errors",
    "Run": "gate.library.run",
    "SaysoError": "base.errors",
    "TerminalApprover": "approval.terminal",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'sayso' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"sayso.{_HOMES[name]}"), name)
