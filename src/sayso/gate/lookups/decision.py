"""The lookups of one decision, which sees one answer for each object."""

import time
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from threading import get_ident
from typing import Any

import msgspec

from sayso.base.errors import EvaluationError
from sayso.base.text import shortened
from sayso.gate.lookups.answers import MOST_WAITING, Answer, Answers
from sayso.policy.company_data import Lookup
from sayso.policy.compiled import Policy
from sayso.relations.graph import Graph
from sayso.relations.relationship import Relationship
from sayso.store.database import Database, WouldWait

MOST_FETCHED = 1000
LONGEST = 15.0
_SIDE_BY_SIDE = 8
_MOST_ROWS_IN_EVIDENCE = 2000


class DecisionLookups:
    def __init__(self, answers: Answers, policy: Policy, database: Database) -> None:
        self._answers, self._model, self._database = answers, policy.model, database
        self._types: Mapping[str, Lookup] = (
            dict.fromkeys(answers.functions, Lookup()) | policy.lookups
        )
        self._began = time.monotonic()
        self._got: dict[str, Answer] = {}
        self._expected: set[str] = set()
        self._fetched = 0
        self._problem = ""

    def over(self, graph: Graph) -> Graph:
        return graph.overlay(lookups=dict.fromkeys(self._types, self._rows))

    def expect(self, objects: Iterable[str]) -> None:
        wanted = [each for each in objects if each.partition(":")[0] in self._types]
        self._expected.update(wanted)
        self._get(wanted)

    def confirm(self) -> None:
        if self._problem:
            raise EvaluationError(self._problem)

    def evidence(self) -> list[dict[str, Any]]:
        shown, room = [], _MOST_ROWS_IN_EVIDENCE
        for object, answer in self._got.items():
            rows = answer.rows
            check = {"step": "lookup", "ok": True, "object": object, "found": rows is not None}
            if answer.asked < self._began:
                check["age"] = round(self._began - answer.asked, 1)
            if (room := room - len(rows or ())) >= 0:
                check["rows"] = msgspec.to_builtins(rows or [])
            shown.append(check)
        return shown

    def _rows(self, object: str) -> Sequence[Relationship]:
        self._get([object])
        if (rows := self._got[object].rows) is None and object not in self._expected:
            self._fail(object, "it was not found")
        return rows or ()

    def _get(self, objects: list[str]) -> None:
        self.confirm()
        missing = []
        for object in (each for each in objects if each not in self._got):
            kept = self._answers.kept(object, self._lookup(object))
            if kept and kept.done.is_set():
                self._take(kept)
            else:
                missing.append(object)
        if not missing:
            return
        if self._database.hurried == get_ident():
            raise WouldWait
        if self._database.is_writing():
            self._fail(missing[0], "nothing is fetched while the store is being written")
        self._fetched += len(missing)
        if self._fetched > MOST_FETCHED:
            self._fail(missing[0], f"one decision makes at most {MOST_FETCHED:,} lookups")
        if not self._answers.waiting.acquire(blocking=False):
            self._fail(missing[0], f"{MOST_WAITING} other calls are waiting for lookups")
        try:
            self._fetch(missing)
        finally:
            self._answers.waiting.release()

    def _fetch(self, objects: list[str]) -> None:
        under_way: deque[Answer] = deque()
        for object in objects:
            if len(under_way) == _SIDE_BY_SIDE:
                self._take(under_way.popleft())
            under_way.append(self._answers.ask(object, self._lookup(object), self._model))
        for answer in under_way:
            self._take(answer)

    def _take(self, answer: Answer) -> None:
        own, overall = answer.asked + answer.lookup.timeout, self._began + LONGEST
        if not answer.done.wait(min(own, overall) - time.monotonic()):
            slow = f"the lookups of one decision took more than {LONGEST:g}s"
            late = f"no answer came in {answer.lookup.timeout:g}s"
            self._fail(answer.object, late if own < overall else slow)
        if answer.problem:
            self._fail(answer.object, answer.problem)
        self._got[answer.object] = answer

    def _lookup(self, object: str) -> Lookup:
        return self._types[object.partition(":")[0]]

    def _fail(self, object: str, cause: str) -> None:
        self._problem = f"the lookup of `{object}` failed: {shortened(cause, 300)}"
        self.confirm()
