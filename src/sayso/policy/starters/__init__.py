"""The policies that `sayso init` writes."""

import os
from functools import cached_property
from typing import TYPE_CHECKING

from sayso.base.reading import read_text

if TYPE_CHECKING:
    from sayso.policy.compiled import Policy


def starter_text(name: str) -> str:
    return read_text(os.path.join(os.path.dirname(__file__), f"{name}.yaml"), 100_000)


class StarterPolicy:
    """What `sayso init --preset coding` would write at `path`, for a project with no policy."""

    def __init__(self, path: str) -> None:
        self._path = path

    def current(self) -> "Policy":
        return self._policy

    @cached_property
    def _policy(self) -> "Policy":
        from sayso.policy.loading import PolicyText

        return PolicyText(self._path, starter_text("coding")).compile()
