"""A recorded decision's steps, with each relation path as chains that can be drawn."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct

from sayso.audit.explain import explain

_ROW = re.compile(r"([^\s:]+:.+?) ([^\s:]+) ([^\s:]+:.+)")


class Chain(Struct):
    start: str
    hops: list[tuple[str, str]]
    """Each relation, and the object that it leads to."""


class Step(Struct):
    name: str
    passed: bool
    sentence: str
    details: list[str]
    chains: list[Chain]


def steps_of(decision: Mapping[str, Any]) -> list[Step]:
    steps = []
    for check, (passed, (sentence, *details)) in zip(
        decision["checks"], explain(decision), strict=True
    ):
        drawn = [row for row in check.get("path", ()) if _ROW.fullmatch(row)]
        rest = [line for line in details if line not in drawn]
        steps.append(Step(check["step"], passed, sentence, rest, chains_of(drawn)))
    return steps


def chains_of(path: Sequence[str]) -> list[Chain]:
    """From the user to the target. A relation that needs two things at once gives two chains."""
    chains: list[Chain] = []
    for row in filter(None, map(_ROW.fullmatch, reversed(path))):
        user, relation, target = row.groups()
        if not chains or chains[-1].hops[-1][1] != user.partition("#")[0]:
            chains.append(Chain(user, []))
        chains[-1].hops.append((relation, target))
    return chains
