"""One call on its way through the steps."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from sayso.base.terms import Reason
from sayso.core.call import Call, RunState
from sayso.core.charges import Tally
from sayso.core.decision import Decision, Raised
from sayso.core.facts import Consent, Facts
from sayso.policy.compiled import Operation, Policy
from sayso.shell.budget import Budget

if TYPE_CHECKING:
    from sayso.core.parts import Part
    from sayso.core.rules import Rule
    from sayso.policy.conditions import PolicyCondition
    from sayso.sql.usage import Usage

_NO_OPERATION = Operation("")


class Refusal(Exception):
    """Ends the steps. Its arguments are the reason, and what the agent may be told."""


class Case(Struct):
    """Beside the decision it holds what the gate needs in order to act on it."""

    policy: Policy
    run: RunState
    call: Call
    facts: Facts
    decision: Decision
    dry_run: bool
    operation: Operation = _NO_OPERATION
    args: dict[str, Any] | None = None
    """The checked copy; None until the Input step has made it."""
    folder: str = ""
    parts: Sequence[Part] = ()
    statement: Usage | None = None
    """What its SQL uses."""
    tallies: tuple[Tally, ...] = ()
    binding: str = ""
    answer: Consent | None = None
    """Used up by this decision."""
    openings: tuple[tuple[Raised, Consent], ...] = ()
    rules: tuple[Rule, ...] = ()
    remotes: list[str] | None = None
    """The project's own, once they have been looked up."""
    _budget: Budget | None = None

    @property
    def budget(self) -> Budget:
        if self._budget is None:
            self._budget = Budget()
        return self._budget

    def refuse(self, step: str, reason: Reason, message: str, **evidence: Any) -> Refusal:
        self.decision.checks.append({"step": step, "ok": False, "detail": message, **evidence})
        return Refusal(reason, message)

    def cwd(self) -> str:
        if not self.folder:
            machine, given = self.facts.machine, self.call.cwd or "."
            absolute = given if given.startswith("/") else f"{machine.cwd()}/{given}"
            self.folder = machine.resolve(absolute)
        return self.folder

    def subjects(self) -> list[str]:
        """What the call is about, unless the policy itself redacts an argument that says so."""
        operation = self.operation
        sources = [*operation.target_paths, operation.command, operation.url]
        sources += [each.source for each in operation.files]
        redacted = {path.argument for path in operation.redact}
        if any(path and path.argument in redacted for path in sources):
            return [operation.name]
        commands = operation.command.values(self.args) if operation.command else []
        texts = [part.text for part in self.parts] + [c for c in commands if type(c) is str]
        return [operation.name, *self.decision.targets, *texts]

    def holds(self, condition: PolicyCondition, target: str, agent: str) -> bool:
        """Ask it for each of the run's agents, or a child could shed a limit with its name."""
        run = self.run
        return condition.holds(self.args, run.user, agent, target, self.facts.now, run.context)
