"""What a decision knows of the lookups that its relation checks caused."""

from collections.abc import Iterable
from typing import Any, Protocol


class LookedUp(Protocol):
    def expect(self, objects: Iterable[str]) -> None:
        """These are about to be checked, so they are fetched side by side.

        If its service does not know one of them, nobody is related to it. Any other object that
        is not found is a failure, since it might have held a `but not`.
        """

    def confirm(self) -> None:
        """Raises EvaluationError if a lookup failed, even one that a check could do without."""

    def evidence(self) -> list[dict[str, Any]]: ...
