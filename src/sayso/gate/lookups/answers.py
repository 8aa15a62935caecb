"""One project's lookups: those under way, and the answers that are kept."""

import contextvars
import threading
import time
from collections import Counter
from collections.abc import Mapping

from sayso.base.errors import InputError
from sayso.gate.lookups.fetching import Function, fetch
from sayso.policy.company_data import Lookup
from sayso.relations.model import Model
from sayso.relations.relationship import Relationship

MOST_WAITING = 192
"""Decisions that wait for a lookup. A server has this many threads beside its usual ones."""
_MOST_UNDER_WAY = 512  # for each type, so that a service that hangs cannot use up the threads
_MOST_KEPT_ROWS = 200_000


class Answer:
    def __init__(self, object: str, lookup: Lookup) -> None:
        self.object = object
        self.lookup = lookup
        self.asked = time.monotonic()
        self.done = threading.Event()
        self.rows: list[Relationship] | None = None
        """None if the object is not known."""
        self.problem = ""

    def serves(self, lookup: Lookup) -> bool:
        """Its age counts from the asking, since the service may have read its data right then."""
        longest = lookup.keep if self.done.is_set() else min(lookup.keep, lookup.timeout)
        is_fresh = time.monotonic() - self.asked < longest
        return is_fresh and lookup == self.lookup and not self.problem


class Answers:
    """Safe to share between threads. Its lock is never held while anything is fetched."""

    def __init__(self, functions: Mapping[str, Function] | None = None) -> None:
        self.functions = dict(functions or {})
        self.waiting = threading.BoundedSemaphore(MOST_WAITING)
        self._lock = threading.Lock()
        self._kept: dict[str, Answer] = {}
        self._kept_rows = 0
        self._under_way: Counter[str] = Counter()

    def kept(self, object: str, lookup: Lookup) -> Answer | None:
        """It may still be under way."""
        found = self._kept.get(object)
        return found if found and found.serves(lookup) else None

    def ask(self, object: str, lookup: Lookup, model: Model) -> Answer:
        """On a thread of its own, so that the deadline holds whatever the fetching does."""
        type = object.partition(":")[0]
        with self._lock:
            if found := self.kept(object, lookup):
                return found
            answer = Answer(object, lookup)
            if self._under_way[type] >= _MOST_UNDER_WAY:
                answer.problem = f"{_MOST_UNDER_WAY} lookups of its type have not ended"
                answer.done.set()
                return answer
            work = (self._fetch, type, answer, model)
            threading.Thread(target=contextvars.copy_context().run, args=work, daemon=True).start()
            self._under_way[type] += 1
            if lookup.keep:
                self._kept[object] = answer
        return answer

    def _fetch(self, type: str, answer: Answer, model: Model) -> None:
        problem = "it did not finish"
        try:
            answer.rows = fetch(answer.object, answer.lookup, self.functions.get(type))
            for row in answer.rows or ():
                model.validate(row)
            problem = ""
        except InputError as error:
            problem = error.cause
        finally:
            answer.problem = problem
            with self._lock:
                self._under_way[type] -= 1
                self._kept_rows += 10 + len(answer.rows or ())
                if self._kept_rows > _MOST_KEPT_ROWS:
                    self._kept, self._kept_rows = {}, 0
            answer.done.set()
