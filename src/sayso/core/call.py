"""What is being decided: a call, made within a run."""

from itertools import groupby
from typing import Any, Literal

from msgspec import Struct

from sayso.base.terms import Mode
from sayso.relations.relationship import Relationship

CallKind = Literal["tool", "prompt", "resource"]


class Call(Struct, frozen=True, omit_defaults=True):
    tool: str
    args: Any
    cwd: str | None = None
    mode: Mode | None = None
    """The caller's. It only tightens, except in a dry run."""
    host_mode: Mode | None = None
    kind: CallKind = "tool"
    absolute_paths: bool = False
    """The tool resolves relative paths its own way, so they cannot be judged."""
    resumes: str | None = None
    """The request that this very call was paused on."""
    sandbox: bool = False
    """The caller will confine the command at the level that the decision gives."""
    search: tuple[str, ...] = ()
    """For a host's search tool: the words of the `rg` command that does the same."""
    traceparent: str | None = None
    """W3C Trace Context. It is recorded, and decides nothing."""
    definition: str | None = None
    """From the MCP proxy: the digest of the tool as its server describes it now."""
    counted: bool = False
    """It is under way, and has been charged to its limits. Only a dry run believes that."""


class Ancestor(Struct, frozen=True):
    run: str
    agent: str


class RunState(Struct, frozen=True):
    """A run: what a user has handed to an agent, and until when."""

    id: str
    user: str
    agent: str
    root: str
    """What "inside the project" means for this run."""
    expires: float
    ended: bool = False
    scopes: tuple[tuple[str, ...], ...] = ()
    """Each narrowing, by this run or one above it. A permission must be in all of them."""
    ancestors: tuple[Ancestor, ...] = ()
    """From the top down."""
    context: dict[str, Any] = {}
    relationships: tuple[Relationship, ...] = ()
    """True for this run only, such as the groups in a sign-on token."""
    leader: bool = False
    launched: bool = False
    """Started by name as one member of a team, rather than implied by a host's session."""
    stored: bool = True
    stopped: bool = False
    """It has `ended` because of the stop switch."""

    @property
    def top(self) -> str:
        return self.ancestors[0].run if self.ancestors else self.id

    @property
    def agents(self) -> tuple[str, ...]:
        """Its own agent, and every agent above it."""
        if not self.ancestors:
            return (self.agent,)
        return (self.agent, *(above.agent for above in self.ancestors))

    @property
    def holder(self) -> str:
        """Whose rules, approvals and exceptions it has: `lead/helper` for a child of `lead`.

        A parent chooses its child's name, so by that name alone it could take another agent's.
        """
        if not self.ancestors:
            return self.agent
        names = [*(above.agent for above in self.ancestors), self.agent]
        return "/".join(name for name, _ in groupby(names))

    def live(self, now: float) -> bool:
        return not self.ended and now < self.expires
