"""Takes out of a tool's result the items and fields that the user may not see."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct

from sayso.base.errors import EvaluationError
from sayso.core.access import target_name
from sayso.core.call import RunState
from sayso.core.facts import Facts
from sayso.core.result_access import ResultAccess
from sayso.policy.compiled import Policy
from sayso.policy.patterns import MISSING
from sayso.policy.results import Keys, ResultEntry, Results


class Filtered(Struct, frozen=True):
    result: Any
    kept: int
    dropped: int
    targets: list[str]
    """The objects whose data is still in the result."""
    hidden: dict[str, int]
    """Each field that was removed, and from how many items."""

    def for_record(self) -> dict[str, Any]:
        counts = {"kept": self.kept, "dropped": self.dropped}
        return counts | {"targets": self.targets or None, "hidden": self.hidden or None}


def filter_for(
    policy: Policy, run: RunState, record: Mapping[str, Any], result: Any, facts: Facts
) -> Filtered:
    """`record` is that of the decision that allowed the call. The result is not changed in place.

    Raises `EvaluationError` when the whole result must be withheld.
    """
    operation = policy.operations.get(record.get("operation") or "")
    if record.get("run") != run.id or not (operation and operation.results):
        raise EvaluationError("the policy does not say how to filter this result")
    if record.get("verdict") != "allow":
        raise EvaluationError("the call was not allowed")
    if not run.live(facts.now):
        raise EvaluationError("the run is over")
    args = record.get("args") if record.get("args_complete") else None
    access = ResultAccess(policy, operation, args, run, facts)
    return _Filter(access, record.get("targets") or ()).apply(operation.results, result)


class _Filter:
    def __init__(self, access: ResultAccess, call_targets: Sequence[str]) -> None:
        self._access = access
        self._call_targets = call_targets
        self._kept = self._dropped = 0
        self._targets: dict[str, None] = {}
        self._hidden: Counter[str] = Counter()

    def apply(self, results: Results, result: Any) -> Filtered:
        by_place: dict[Keys | None, list[ResultEntry]] = {}
        for entry in results.entries:
            by_place.setdefault(entry.items, []).append(entry)
        about_itself = by_place.pop(None, [])
        if about_itself and type(result) is not dict:
            raise EvaluationError("the result is not an object")
        # Beside a list, only what is named survives: a total would tell of the dropped items.
        rebuilt = result if about_itself else {}
        for keys, entries in by_place.items():
            assert keys is not None
            if type(items := _at(result, keys)) not in (list, tuple):
                raise EvaluationError(f"the result has no list at `{'.'.join(keys) or '.'}`")
            rebuilt = _with(rebuilt, keys, self._visible(entries, items))
        for keys in results.keep:
            if (value := _at(result, keys)) is not MISSING:
                rebuilt = _with(rebuilt, keys, value)
        if about_itself:
            if not (whole := self._visible(about_itself, [rebuilt])):
                raise EvaluationError("the result is about nothing that the user may see")
            rebuilt = whole[0]
        return Filtered(rebuilt, self._kept, self._dropped, [*self._targets], {**self._hidden})

    def _visible(self, entries: Sequence[ResultEntry], items: Sequence[Any]) -> list[Any]:
        # Ids are read before any field goes, since one entry may hide another's.
        named = [(entry, [self._names(entry, item) for item in items]) for entry in entries]
        kept = dict(enumerate(items))
        for entry, names in named:
            kept = {at: kept[at] for at in self._passing(entry.type, entry.relation, names, kept)}
        for entry, names in named:
            self._targets.update({name: None for at in kept for name in names[at]})
            for relation in {relation: None for _, relation in entry.fields}:
                paths = [path for path, needed in entry.fields if needed == relation]
                for at in kept.keys() - self._passing(entry.type, relation, names, kept):
                    for path in paths:
                        before, kept[at] = kept[at], _without(kept[at], path.steps)
                        if kept[at] != before:
                            self._hidden[path.text] += 1
        self._kept += len(kept)
        self._dropped += len(items) - len(kept)
        return [*kept.values()]

    def _names(self, entry: ResultEntry, item: Any) -> list[str]:
        """The objects that an item is about. None at all if any of its ids is unusable."""
        if entry.id is None:
            return [name for name in self._call_targets if name.startswith(f"{entry.type}:")]
        values = entry.id.values(item)
        names = [name for value in values if (name := target_name(entry.type, value))]
        return names if len(names) == len(values) else []

    def _passing(
        self, type: str, relation: str, names: Sequence[list[str]], among: Mapping[int, Any]
    ) -> list[int]:
        allowed = self._access.allowed(type, relation, {n: None for at in among for n in names[at]})
        return [at for at in among if names[at] and allowed.issuperset(names[at])]


def _at(value: Any, keys: Keys) -> Any:
    for key in keys:
        value = value.get(key, MISSING) if type(value) is dict else MISSING
    return value


def _with(whole: Any, keys: Keys, value: Any) -> Any:
    if not keys:
        return value
    return {**whole, keys[0]: _with(whole.get(keys[0], {}), keys[1:], value)}


def _without(value: Any, steps: Sequence[str | None]) -> Any:
    """Errs towards removing: case is ignored, lists are entered, and text on the way goes too."""
    if type(value) in (list, tuple):
        return [_without(each, steps) for each in value]
    if type(value) is not dict:
        return None if type(value) is str else value  # it could be the same data, as JSON
    key, *rest = [step for step in steps if step is not None]
    wanted = key.casefold()
    return {
        name: _without(inner, rest) if str(name).casefold() == wanted else inner
        for name, inner in value.items()
        if rest or str(name).casefold() != wanted
    }
