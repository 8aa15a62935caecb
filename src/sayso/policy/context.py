"""What the parts of a policy need from one another while it is compiled."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from sayso.base.documents import Document
from sayso.base.errors import InputError, PolicyError
from sayso.base.spelling import choices
from sayso.policy.compiled import Approvers, Server
from sayso.policy.condition_slips import check_names
from sayso.policy.spec import ApproversSpec, PolicySpec
from sayso.relations.model import Model

if TYPE_CHECKING:
    from sayso.policy.conditions import PolicyCondition


T = TypeVar("T")


class Context:
    def __init__(
        self, document: Document, spec: PolicySpec, files: Sequence[tuple[str, str, str]] = ()
    ) -> None:
        self._files = files
        self.document = document
        self.spec = spec
        self.model = Model()
        self.servers: list[Server] = []
        self.catalogued_prefixes: tuple[str, ...] = ()
        """Of the project's own servers: a person's map must not stop a project from loading."""
        self.conditions: dict[str, PolicyCondition] = {}

    @contextmanager
    def at(self, *path: str | int) -> Iterator[None]:
        """Points any error raised inside at this place in the file."""
        try:
            yield
        except PolicyError:
            raise
        except InputError as error:
            file, line = error.file, error.line
            if not line:
                file, line = self.document.place(path)
            cause = error.cause if error.file in ("", file) else f"{error.file} {error.cause}"
            raise PolicyError(cause, error.fix, file=file, line=line) from None

    def read_each(
        self, texts: Iterable[str], read: Callable[[str], Iterable[T]], *path: str | int
    ) -> tuple[T, ...]:
        """All the readings of a list's entries, with an error pointed at its own entry."""
        found: list[T] = []
        for position, text in enumerate(texts):
            with self.at(*path, position):
                found += read(text)
        return tuple(found)

    def attached(self, use: str) -> list[tuple[str, str]]:
        """The path and the text of each file that the policy names for this use."""
        return [(path, text) for each, path, text in self._files if each == use]

    def input_of(self, operation: str) -> dict[str, Any] | None:
        spec = self.spec.operations.get(operation)
        return spec.input if spec else None

    def compile_condition(self, source: str) -> PolicyCondition:
        from sayso.policy.conditions import PolicyCondition

        condition = PolicyCondition(source, self.spec.vars)
        check_names(condition, self.spec)
        return condition

    def when(self, entries: list[str] | str | None) -> tuple[tuple[str, PolicyCondition], ...]:
        """Each entry is the name of a condition, or an expression."""
        listed = [entries] if isinstance(entries, str) else entries or []
        return tuple((entry, self._condition(entry)) for entry in listed)

    def check_relation(self, type_name: str, relation: str) -> None:
        if not self.model.has_type(type_name):
            raise InputError(f"the model has no type `{type_name}`", "define it under `model`")
        if relation not in (relations := self.model.relations(type_name)):
            raise InputError(
                f"the type `{type_name}` has no relation `{relation}`",
                choices(relation, relations, "define it in the model"),
            )
        if not self.model.has_type("user"):
            raise InputError("the model has no type `user`", "add `type user` to it")

    def check_not_looked_up(self, types: Iterable[str], who: str) -> None:
        """Who may answer or manage is settled under the write lock, where nothing is fetched."""
        reached = [*types] if self.spec.lookups else []
        for type in reached:
            if type in self.spec.lookups:
                fix = f"name a role, or a relation that does not depend on `{type}`"
                raise InputError(f"{who} cannot depend on the lookup of `{type}`", fix)
            taken = (each.form for some in self.model.takes[type].values() for each in some)
            reached += {re.split("[:#]", form)[0] for form in taken}.difference(reached)

    def approvers(self, spec: ApproversSpec | str | None, types: Iterable[str]) -> Approvers | None:
        """`types` are those of the objects that a request could be about."""
        if spec is None:
            return None
        if isinstance(spec, str):
            spec = ApproversSpec(role=spec)
        if spec.role is None and spec.relation is None:
            raise InputError("`approvers` names nobody", "give it a `role` or a `relation`")
        if spec.role is not None and spec.role not in self.spec.roles:
            fix = choices(spec.role, self.spec.roles, "define it under `roles`")
            raise InputError(f"the role `{spec.role}` is not defined", fix)
        members = self.spec.roles[spec.role].members if spec.role else []
        asked = [each for each in types if spec.relation in self.model.relations(each)]
        asked += [member.partition(":")[0] for member in members if "#" in member]
        self.check_not_looked_up(asked, "`approvers`")
        return Approvers(spec.role, spec.relation, spec.own, spec.count)

    def _condition(self, entry: str) -> PolicyCondition:
        if entry in self.conditions:
            return self.conditions[entry]
        if re.fullmatch(r"[\w-]+", entry) and entry not in ("true", "false"):
            fix = choices(entry, self.conditions, "define it under `conditions`")
            raise InputError(f"the condition `{entry}` is not defined", fix)
        return self.compile_condition(entry)
