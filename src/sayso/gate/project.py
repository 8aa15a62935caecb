"""One project: its policy, its share of the store, and the caches over them."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from sayso.base.places import find_policy
from sayso.gate.machine import LocalMachine
from sayso.store.store import Store

if TYPE_CHECKING:
    from sayso.core.facts import Machine
    from sayso.gate.lookups.answers import Answers
    from sayso.gate.lookups.decision import DecisionLookups
    from sayso.gate.lookups.fetching import Function
    from sayso.gate.relation_cache import RelationCache
    from sayso.policy.compiled import Policy
    from sayso.policy.loading import PolicySource
    from sayso.relations.graph import Graph

PathLike = str | os.PathLike[str]


class Project:
    """Its record can be read, and rights taken away, even while its policy does not load."""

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
        """`file`, `published`, or `accepted`: the text that a person accepted for the hooks."""
        self.folder = os.path.dirname(policy_file)
        self.machine = LocalMachine(store.home)
        self.clock: Callable[[], float] = time.time
        self.link_to: Callable[[str], str] | None = None
        """On a server: the address of a request's page."""
        self.machine_for_rules: Callable[[], Machine] = lambda: self.machine
        """What a rule is judged on outside any call. A server's own files say nothing about it."""
        self.recent_looks: dict[str, float] = {}
        """When this process last recorded each look by an auditor or an administrator."""
        self.lookup_functions: Mapping[str, Function] = {}
        self.makes_lookups = True
        """If not, stored relationships stand in for them."""
        if source:
            self.source = source

    @classmethod
    def open(cls, policy: PathLike | None = None, home: PathLike | None = None) -> Project:
        path = find_policy(policy)
        return cls.following(Store.open(home), path)

    @classmethod
    def following(cls, store: Store, file: str) -> Project:
        from sayso.gate.project_names import project_name
        from sayso.policy.loading import PolicyFile

        source = PolicyFile(file, store.home)
        return cls(store, project_name(store, file, source), file, source)

    def doubt(self) -> str | None:
        """Why this may not be the project that its policy file is meant to stand for."""
        from sayso.gate.project_names import displaced_project

        if self.policy_source == "published":
            return None
        if (former := displaced_project(self.store, self.policy_file, self.name)) is None:
            return None
        return (
            f"{self.policy_file} used to name the project {former}, and now stands for "
            f"{self.name}, in which nothing has happened since. Check that the file is whole"
        )

    @cached_property
    def source(self) -> PolicySource:
        from sayso.policy.loading import PolicyFile

        return PolicyFile(self.policy_file, self.store.home)

    def policy(self) -> Policy:
        return self.source.current()

    @cached_property
    def _relations(self) -> RelationCache:
        from sayso.gate.relation_cache import RelationCache

        return RelationCache(self.store.relationships, self.name)

    def graph(self, policy: Policy, stamp: str | None) -> Graph:
        return self._relations.graph(policy.model, stamp)

    def lookups(self, policy: Policy) -> DecisionLookups | None:
        """For one decision."""
        if not ((policy.lookups or self.lookup_functions) and self.makes_lookups):
            return None
        from sayso.gate.lookups.decision import DecisionLookups

        return DecisionLookups(self._answers, policy, self.store.database)

    @cached_property
    def _answers(self) -> Answers:
        from sayso.gate.lookups.answers import Answers

        return Answers(self.lookup_functions)

    def record(self, event: str, **fields: Any) -> str:
        given = {key: value for key, value in fields.items() if value is not None}
        return self.store.records.append(self.name, event, self.clock(), given)
