"""One project: its policy, its share of the store, and the caches over them."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from sayso.base.errors import InputError
from sayso.base.places import find_policy, project_of
from sayso.base.reading import parse_yaml, read_text
from sayso.gate.machine import LocalMachine
from sayso.store.store import Store

if TYPE_CHECKING:
    from sayso.gate.relation_cache import RelationCache
    from sayso.policy.compiled import Policy
    from sayso.policy.loading import PolicySource
    from sayso.relations.graph import Graph

PathLike = str | os.PathLike[str]


class Project:
    """Its policy is loaded only when it is needed, so the record can be read without one."""

    def __init__(
        self,
        store: Store,
        name: str,
        policy_file: str,
        source: PolicySource | None = None,
        policy_source: str = "file",
    ) -> None:
        self.store = store
        self.name = name
        self.policy_file = policy_file
        self.policy_source = policy_source
        """`file`, or `accepted` where it is the text that a person accepted for the hooks."""
        self.folder = os.path.dirname(policy_file)
        self.machine = LocalMachine(store.home)
        self.clock: Callable[[], float] = time.time
        if source:
            self.source = source

    @classmethod
    def open(cls, policy: PathLike | None = None, home: PathLike | None = None) -> Project:
        path = find_policy(policy)
        return cls(Store.open(home), project_name(path), path)

    @cached_property
    def source(self) -> PolicySource:
        from sayso.policy.loading import PolicyFile

        return PolicyFile(self.policy_file)

    def policy(self) -> Policy:
        return self.source.current()

    @cached_property
    def _relations(self) -> RelationCache:
        from sayso.gate.relation_cache import RelationCache

        return RelationCache(self.store.relationships, self.name)

    def graph(self, policy: Policy, stamp: str | None) -> Graph:
        return self._relations.graph(policy.model, stamp)

    def record(self, event: str, **fields: Any) -> str:
        given = {key: value for key, value in fields.items() if value is not None}
        return self.store.records.append(self.name, event, self.clock(), given)


def project_name(policy_file: str) -> str:
    """The policy's `project`, else its folder. A policy that does not load still has a name."""
    try:
        text = read_text(policy_file, 4_000_000)
        data = parse_yaml(text).data if re.search(r"""project["']?\s*:""", text) else None
    except InputError:
        data = None
    named = data.get("project") if isinstance(data, dict) else None
    return named if named and isinstance(named, str) else project_of(os.path.dirname(policy_file))
