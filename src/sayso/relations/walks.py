"""Finds everything that a listing could hold, reading one level of rows at a time.

What is reached through `or` and rows without conditions comes with its proof. The rest is only a
candidate, for a check to settle.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sayso.base.errors import EvaluationError
from sayso.relations.model import Model
from sayso.relations.relationship import Relationship, user_form
from sayso.relations.row_cache import RowCache
from sayso.relations.rules import Needs, Rule
from sayso.relations.solver import MAX_DEPTH
from sayso.relations.source import End, Slice

MAX_ROWS = 2_000_000
_NAMES_A_READ = 10_000

Proof = tuple[str, ...] | None
Level = dict[Rule, dict[str, Proof]]
"""For each rule, the objects at which it has just been reached."""


class Found(NamedTuple):
    candidates: dict[str, Proof]
    excluding: frozenset[str] = frozenset()
    """The candidates that are named only under `but not`."""


class _Reader:
    def __init__(self, rows: RowCache) -> None:
        self._rows, self._count = rows, 0

    def read(self, end: End, names: Sequence[str], wanted: Slice) -> Iterator[Relationship]:
        for at in range(0, len(names), _NAMES_A_READ):
            stamp, rows = self._rows.source.select(end, names[at : at + _NAMES_A_READ], wanted)
            self._rows.follow(stamp)
            self._count += len(rows)
            if self._count > MAX_ROWS:
                raise EvaluationError(f"the listing would read more than {MAX_ROWS:,} rows")
            yield from filter(self._rows.model.permits, rows)


class _Ways:
    """The model turned round: how holding one rule, or being named in a row, leads to others."""

    def __init__(self, model: Model, type: str, goal: Rule) -> None:
        self.by_form: dict[str, list[tuple[Rule, Slice]]] = defaultdict(list)
        self.by_rule: dict[Rule, list[tuple[Rule, Slice, str]]] = defaultdict(list)
        """With what follows the object's name in the row, such as `#member`."""
        self.wholes: dict[Rule, list[Rule]] = defaultdict(list)
        queue, seen = [(type, goal)], set()
        for type, rule in queue:
            if rule in seen:
                continue
            seen.add(rule)
            # Whoever has all the sides of an `and` or a `but not` has the first.
            for part in rule.parts if rule.needs is Needs.ANY else rule.parts[:1]:
                self.wholes[part].append(rule)
                queue.append((type, part))
            for relation in rule.direct:
                for form in {entry.form for entry in model.takes[type][relation]}:
                    self.by_form[form].append((rule, Slice.of_type(relation, type)))
            for relation, other, inner, ending in _links(model, type, rule):
                self.by_rule[inner].append((rule, Slice.of_type(relation, type), ending))
                queue.append((other, inner))


def _links(model: Model, type: str, rule: Rule) -> dict[tuple[str, str, Rule, str], None]:
    """Each relation whose rows lead on: to which type, to which rule, and how the user ends."""
    found: dict[tuple[str, str, Rule, str], None] = {}
    for relation in (*rule.direct, *rule.onward):
        for entry in model.takes[type][relation]:
            rules, ending = model.rules[entry.type], f"#{entry.relation}" if entry.relation else ""
            for name in [entry.relation] if entry.relation else rule.onward.get(relation, ()):
                if name in rules:
                    found[relation, entry.type, rules[name], ending] = None
    return found


def objects_of(rows: RowCache, names: Sequence[str], type: str, goal: Rule) -> Found:
    """From the user towards the objects. `names` are the user and their wildcard."""
    ways, reader = _Ways(rows.model, type, goal), _Reader(rows)
    reached: Level = defaultdict(dict)
    level: Level = defaultdict(dict)

    def follow(subjects: dict[str, Proof], rule: Rule, wanted: Slice) -> None:
        known, new = reached[rule], level[rule]
        for row in reader.read("user", [*subjects], wanted):
            if (object := row.object) not in known:
                rest = None if row.condition else subjects[row.user]
                text = f"{row.user} {row.relation} {object}"
                known[object] = new[object] = None if rest is None else (text, *rest)

    for name in dict.fromkeys(names):
        for rule, wanted in ways.by_form[user_form(name) or ""]:
            follow({name: ()}, rule, wanted)
    depth = 0
    while last := {rule: objects for rule, objects in level.items() if objects}:
        level, depth = defaultdict(dict), depth + 1
        for inner, objects in last.items():
            if depth >= MAX_DEPTH:  # where a check gives up
                objects = dict.fromkeys(objects)
            for rule, wanted, ending in ways.by_rule[inner]:
                follow({name + ending: proof for name, proof in objects.items()}, rule, wanted)
            for whole in ways.wholes[inner]:
                for name, proof in objects.items():
                    if name not in reached[whole]:
                        proven = proof if whole.needs is Needs.ANY else None
                        reached[whole][name] = level[whole][name] = proven
    return Found(reached[goal])


def users_of(rows: RowCache, object: str, goal: Rule, form: str) -> Found:
    """From the object towards the users of one form, such as `user` or `team#member`."""
    model, reader = rows.model, _Reader(rows)
    user_type, forms = form.partition("#")[0], {form, f"{form}:*"}
    candidates: dict[str, Proof] = {}
    granted: set[str] = set()
    # Beside each rule stand its type, and whether it lies under a `but not`.
    level: dict[tuple[Rule, str, bool], dict[str, Proof]] = {
        (goal, object.partition(":")[0], False): {object: ()}
    }
    seen = {(goal, False, object)}

    def reach(rule: Rule, type: str, excluding: bool, name: str, proof: Proof) -> None:
        if (rule, excluding, name) not in seen:
            seen.add((rule, excluding, name))
            level.setdefault((rule, type, excluding), {})[name] = proof

    def rows_of(objects: dict[str, Proof], relation: str, type: str) -> Iterator[tuple[str, Proof]]:
        for row in reader.read("object", [*objects], Slice.of_type(relation, type)):
            before = None if row.condition else objects[row.object]
            yield row.user, None if before is None else (*before, str(row))

    for _ in range(MAX_DEPTH):
        last, level = level, {}
        for (rule, type, excluding), objects in last.items():
            for part in rule.parts:
                for name, proof in objects.items():
                    under = excluding or rule.needs is Needs.NONE
                    reach(part, type, under, name, proof if rule.needs is Needs.ANY else None)
            for relation in rule.direct:
                if any(entry.form in forms for entry in model.takes[type][relation]):
                    for user, proof in rows_of(objects, relation, user_type):
                        if user_form(user) in forms:
                            candidates[user] = candidates.get(user) or proof
                            granted.update(() if excluding else (user,))
            for relation, other, inner, ending in _links(model, type, rule):
                for user, proof in rows_of(objects, relation, other):
                    name, mark, userset = user.partition("#")
                    if mark + userset == ending:
                        reach(inner, other, excluding, name, proof)
        if not level:
            return Found(candidates, frozenset(candidates.keys() - granted))
    raise EvaluationError(f"the relationships run deeper than the limit of {MAX_DEPTH:,} steps")
