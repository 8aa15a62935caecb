"""Sayso: a gate between AI agents and their tools.

The names listed here are the public API. Every submodule is private unless the manual names it.
"""

TYPE_CHECKING = False  # `typing` is slow to import, and a hook starts on every tool call
if TYPE_CHECKING:
    from sayso.approval.approver import Answer as Answer
    from sayso.approval.approver import ApprovalRequest as ApprovalRequest
    from sayso.approval.terminal import TerminalApprover as TerminalApprover
    from sayso.base.errors import InputError as InputError
    from sayso.base.errors import PolicyError as PolicyError
    from sayso.base.errors import RefusedError as RefusedError
    from sayso.base.errors import SaysoError as SaysoError
    from sayso.base.errors import StoreError as StoreError
    from sayso.base.terms import Approval as Approval
    from sayso.base.terms import Mode as Mode
    from sayso.base.terms import Reason as Reason
    from sayso.base.terms import Risk as Risk
    from sayso.base.terms import Tier as Tier
    from sayso.base.terms import Verdict as Verdict
    from sayso.core.decision import Decision as Decision
    from sayso.core.decision import Denied as Denied
    from sayso.core.decision import Proposal as Proposal
    from sayso.core.decision import Question as Question
    from sayso.core.decision import Raised as Raised
    from sayso.gate.backend import ExceptionRequest as ExceptionRequest
    from sayso.gate.library.executing import Execution as Execution
    from sayso.gate.library.gate import Gate as Gate
    from sayso.gate.library.run import Run as Run
    from sayso.relations.listing import Related as Related

_HOMES = {
    "Answer": "approval.approver",
    "Approval": "base.terms",
    "ApprovalRequest": "approval.approver",
    "Decision": "core.decision",
    "Denied": "core.decision",
    "ExceptionRequest": "gate.backend",
    "Execution": "gate.library.executing",
    "Gate": "gate.library.gate",
    "InputError": "base.errors",
    "Mode": "base.terms",
    "PolicyError": "base.errors",
    "Proposal": "core.decision",
    "Question": "core.decision",
    "Raised": "core.decision",
    "Reason": "base.terms",
    "RefusedError": "base.errors",
    "Related": "relations.listing",
    "Risk": "base.terms",
    "Run": "gate.library.run",
    "SaysoError": "base.errors",
    "StoreError": "base.errors",
    "TerminalApprover": "approval.terminal",
    "Tier": "base.terms",
    "Verdict": "base.terms",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'sayso' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"sayso.{_HOMES[name]}"), name)
