"""The one read-only interface through which the decision sees the world."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

from msgspec import Struct

from sayso.base.terms import Approval, Mode
from sayso.core.charges import Charge, Reading
from sayso.core.grants import Grant
from sayso.shell.surroundings import Surroundings

if TYPE_CHECKING:
    from sayso.core.lookups import LookedUp
    from sayso.core.rules import RuleIndex
    from sayso.policy.compiled import Approvers
    from sayso.relations.graph import Graph


class Machine(Surroundings, Protocol):
    """The machine on which the call would run."""

    def cwd(self) -> str: ...

    def resolve(self, path: str, settled: str = "") -> str:
        """`settled` is a folder that is resolved already, and that `path` may start with."""

    def same_file(self, one: str, other: str) -> bool: ...

    def state_folder(self) -> str: ...

    def contents(self, path: str) -> str | None:
        """For showing a diff."""

    def stamp(self, path: str) -> str:
        """A file's size, then what else changes whenever it is written. Empty if there is none."""

    def worktrees(self, folder: str) -> list[str]:
        """The top of each worktree of the repository there, its own first."""

    def is_all_ignored(self, path: str, *names: str) -> bool:
        """Whether git ignores all that is there, or all below it that fits one of these globs."""

    def guarded_paths(self, root: str) -> list[str]:
        """Where the hosts' hook settings and Sayso's own code really lie."""


class Consent(Struct, frozen=True):
    """The answer on record to a request, or an exception that an answer left open."""

    request: str
    state: str
    """`approved`, `rejected`, `person_must_run` or `expired`."""
    expires: float
    by: str = ""
    approval: Approval = Approval.HUMAN
    grant: Grant | None = None
    note: str = ""
    passkey: bool = False
    asked: frozenset[str] = frozenset()
    approvers: tuple[Approvers, ...] = ()
    """Whom the policy named when the request was made."""
    people: tuple[str, ...] = ()
    """Each who said yes, if it took several."""


class Facts(Protocol):
    now: float
    mode: Mode | None
    """The mode that a person set."""
    graph: Graph
    looked_up: LookedUp | None
    """None if no type is looked up."""
    machine: Machine
    guesses: bool
    """Whether a limit may be taken to have room, since it is read under the lock anyway."""

    def rules(self) -> RuleIndex: ...

    def answer(self, binding: str, request: str | None) -> Consent | None:
        """The unspent answer to exactly this call."""

    def opening(self, kind: str, target: str) -> Consent | None:
        """Whatever holds this exception open for this user and agent."""

    def used(self, charge: Charge) -> Reading:
        """Of the limit that this charge is for."""

    def shares_branch(self, branch: str) -> bool:
        """Whether another launched agent's live run has written it."""

    def made_by_run(self, path: str) -> bool:
        """Whether this run made the file, nobody else changed it, and git does not track it."""

    def held_as(self, path: str) -> str:
        """`scratch` or `worktree` if this run, or one of its family, made that place."""

    def places_made(self) -> list[str]:
        """The paths for which `held_as` may have an answer."""
