"""A checked model: which types and relations exist, and which rows they take."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from sayso.base.errors import InputError
from sayso.relations.relationship import MAX_ID_LENGTH, Relationship, object_type, user_form
from sayso.relations.rules import Rule, compile_rules, with_parts
from sayso.relations.soundness import choose_from
from sayso.relations.syntax import Restriction, Types

if TYPE_CHECKING:
    from sayso.relations.conditions import RowCondition

_ID_RULES = (
    f"an id has 1 to {MAX_ID_LENGTH} characters, and no `#`, invisible character or outer space"
)


class Model:
    """Made by `parse_model`, and never changed afterwards. `Model()` has no types."""

    def __init__(
        self, types: Types | None = None, conditions: Mapping[str, "RowCondition"] | None = None
    ) -> None:
        self.types = types or {}
        self.conditions = conditions or {}
        self.rules = {name: compile_rules(type) for name, type in self.types.items()}
        self.all_rules = {name: with_parts(rules.values()) for name, rules in self.rules.items()}
        self.takes = {
            type.name: {each.name: each.restrictions for each in type.relations.values()}
            for type in self.types.values()
        }
        self._permitted = {
            (type.name, relation.name, entry.form, entry.condition)
            for type in self.types.values()
            for relation in type.relations.values()
            for entry in relation.restrictions
        }

    def has_type(self, type: str) -> bool:
        return type in self.types

    def relations(self, type: str) -> list[str]:
        return list(self.rules.get(type, ()))

    def permits(self, row: Relationship) -> bool:
        key = (object_type(row.object), row.relation, user_form(row.user), row.condition)
        return key in self._permitted

    def permitted(self, object: str, rows: Iterable[Relationship]) -> tuple[Relationship, ...]:
        """As `permits`, for one object's rows. Their ids were checked when they were stored."""
        type, taken, kept = object.partition(":")[0], self._permitted, []
        for row in rows:
            form, _, id = row.user.partition(":")
            if id == "*" or "#" in id:
                form = user_form(row.user) or ""
            if (type, row.relation, form, row.condition) in taken:
                kept.append(row)
        return tuple(kept)

    def validate(self, relationship: Relationship) -> None:
        """Raises an `InputError` unless the row may be stored under this model."""
        if not self.permits(relationship):
            raise self._refusal(relationship)
        if relationship.condition:
            self.conditions[relationship.condition].validate(relationship.context or {})
        elif relationship.context:
            raise InputError(
                f"`{relationship}` has a context but no condition",
                "name the condition, or remove the context",
            )

    def checked(self, rows: Iterable[tuple[int, Relationship]], file: str) -> list[Relationship]:
        """The rows, valid and each once. Each comes with its line, for the message."""
        unique: dict[tuple[str, str, str], tuple[int, Relationship]] = {}
        for line, row in rows:
            try:
                self.validate(row)
                first_line, first = unique.setdefault(row.key, (line, row))
                if first != row:
                    where = f"line {first_line}" if first_line else "an earlier entry"
                    raise InputError(f"`{row}` has another condition in {where}", "keep one")
            except InputError as error:
                place = f"in {_quote(str(row))}, " if file and not line else ""
                raise InputError(place + error.cause, error.fix, file=file, line=line) from None
        return [row for _, row in unique.values()]

    def rule(self, object: str, relation: str) -> Rule:
        """Raises an `InputError` unless `object` is well formed and has such a relation."""
        type = object_type(object)
        if type is None:
            raise InputError(f"{_quote(object)} is not an object", f"write `type:id`; {_ID_RULES}")
        return self.type_rule(type, relation)

    def type_rule(self, type: str, relation: str) -> Rule:
        self.require(type, relation)
        return self.rules[type][relation]

    def form(self, user: str) -> str:
        """As `user_form`, but raises an `InputError` for a malformed or unknown kind of user."""
        form = user_form(user)
        if form is None:
            raise InputError(
                f"{_quote(user)} is not a user",
                f"write `type:id`, `type:*` or `type:id#relation`; {_ID_RULES}",
            )
        type, _, relation = form.removesuffix(":*").partition("#")
        self.require(type, relation or None)
        return form

    def require(self, type: str, relation: str | None) -> None:
        if type not in self.types:
            raise InputError(f"the model has no type {_quote(type)}", choose_from(self.types))
        if relation is not None and relation not in self.rules[type]:
            raise InputError(
                f"the type `{type}` has no relation {_quote(relation)}",
                choose_from(self.rules[type]),
            )

    def _refusal(self, row: Relationship) -> InputError:
        self.rule(row.object, row.relation)
        given = Restriction(self.form(row.user), condition=row.condition)
        type = row.object.partition(":")[0]
        taken = self.types[type].relations[row.relation].restrictions
        if not taken:
            return InputError(
                f"`{row.relation}` of `{type}` is worked out from other relations",
                "add one of the relations in its definition instead",
            )
        listed = ", ".join(f"`{entry}`" for entry in taken)
        return InputError(
            f"`{row.relation}` of `{type}` does not take {_quote(str(given))}",
            f"use {listed}, or add it to the list in the model",
        )


def _quote(text: str) -> str:
    """Short, and with invisible characters spelled out."""
    return f"`{repr(text[:80])[1:-1]}{'...' if len(text) > 80 else ''}`"
