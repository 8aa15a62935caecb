"""What a grant covers. The same check runs when a leader uses it and when the call is retried."""

from __future__ import annotations

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING

from msgspec import Struct

from sayso.base.terms import Risk
from sayso.core.decision import Question, Raised

if TYPE_CHECKING:
    from sayso.policy.compiled import Policy


class Grant(Struct, frozen=True):
    id: str
    grantee: str
    kinds: tuple[str, ...]
    target: str
    expires: float
    granted_by: str
    granted_at: float
    channel: str
    revoked: bool = False

    @property
    def scope(self) -> str:
        return f"{', '.join(self.kinds)} on {self.target}"

    def live(self, now: float) -> bool:
        return not self.revoked and now < self.expires

    def covers(self, raised: Raised, policy: Policy, now: float) -> bool:
        kind = policy.exceptions.get(raised.kind)
        return (
            self.live(now)
            and kind is not None
            and kind.grantable
            and raised.kind in self.kinds
            and raised.target is not None
            and fnmatchcase(raised.target, self.target)
        )

    def covers_all(self, questions: Sequence[Question], policy: Policy, now: float) -> bool:
        """Every other part of a call needs its own cover, so one plain question is too many."""
        return bool(questions) and all(
            question.exceptions
            and question.risk is not Risk.DESTRUCTIVE
            and not question.sensitive
            and all(self.covers(raised, policy, now) for raised in question.exceptions)
            for question in questions
        )
