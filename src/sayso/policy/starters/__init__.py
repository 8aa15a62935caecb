"""The policies that `sayso init` writes."""

import os
from functools import cached_property
from typing import TYPE_CHECKING

from sayso.base.reading import read_text

if TYPE_CHECKING:
    from sayso.policy.compiled import Policy

_SANDBOX = "sandbox: true        # the kernel holds scripts and tests to this policy"


def starter_text(name: str) -> str:
    return read_text(os.path.join(os.path.dirname(__file__), f"{name}.yaml"), 100_000)


def initial_text(name: str) -> str:
    """What `sayso init` writes. A project with no policy has no sandbox: nobody asked for one."""
    text = starter_text(name)
    return text.replace("\n\n", f"\n{_SANDBOX}\n\n", 1) if name == "coding" else text


class StarterPolicy:
    """The policy of a project that has no file at `path`."""

    def __init__(self, path: str) -> None:
        self._path = path

    def current(self) -> "Policy":
        return self._policy

    def stands(self, policy: "Policy") -> bool:
        return policy is self._policy

    @cached_property
    def _policy(self) -> "Policy":
        from sayso.policy.loading import PolicyText

        return PolicyText(self._path, starter_text("coding")).compile()
