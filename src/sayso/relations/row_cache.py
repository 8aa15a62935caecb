"""The rows that have been loaded, kept in step with their source.

Everything in the cache is true of one state of the source, named by `stamp`. When a read sees
another stamp, the cache asks which objects have changed, drops those, and takes the new stamp.
Dropping anything raises `generation`, so whoever finds the same generation before and after
their work has seen one state. Readers take no lock, and the lock is never held across a read.
"""

import os
import threading
from collections.abc import Callable, Mapping, Sequence

from sayso.relations.model import Model
from sayso.relations.relationship import Relationship
from sayso.relations.source import Slice, Source, Stamp

LOCK = threading.Lock()
_MOST_LOADS = 20


def _free_lock() -> None:
    """Its holder did not survive the fork. A change that it left half made is made again."""
    if LOCK.locked():
        LOCK.release()


os.register_at_fork(after_in_child=_free_lock)


class MovedError(Exception):
    """Rows changed under the work in hand, which must start again."""


class Crowd(dict[Slice, list[Relationship]]):
    """The parts of a crowded object that have been wanted so far."""


class Step:
    """A point in a cache's life. Whoever holds one can tell what has changed since."""

    _next: "Step | None" = None
    _touched: set[str] | None = None

    def then(self, touched: set[str] | None) -> "Step":
        self._touched, self._next = touched, Step()
        return self._next

    def changes(self) -> tuple["Step", set[str] | None]:
        """The latest step, and the objects touched on the way to it. None if any may be."""
        step = self
        touched: set[str] | None = set()
        while step._next:
            if touched is None or step._touched is None:
                touched = None
            else:
                touched |= step._touched
            step = step._next
        return step, touched


class RowCache:
    def __init__(self, model: Model, source: Source, stamp: Stamp) -> None:
        self.model = model
        self.source = source
        self.stamp = stamp
        self.generation = 0
        self.size = 0
        self.objects: dict[str, Sequence[Relationship] | Crowd] = {}
        self.on_drop: Callable[[Sequence[str]], None] = lambda _: None
        self.on_clear: Callable[[], object] = lambda: None
        """Both are called under the lock. This one returns what it has let go of."""
        self.step = Step()

    def of(self, object: str) -> Sequence[Relationship] | Crowd:
        """Only rows that the model permits: others were stored under an older one."""
        for _ in range(_MOST_LOADS):
            if (rows := self.objects.get(object)) is not None:
                return rows
            self.load([object])
        raise MovedError

    def load(self, objects: Sequence[str]) -> None:
        """In one read. An object that changes meanwhile is left out."""
        if not (missing := [name for name in objects if name not in self.objects]):
            return
        step = self.step
        stamp, loaded = self.source.load(missing)
        permitted = self.model.permitted
        found = {
            name: Crowd() if rows is None else permitted(name, rows)
            for name, rows in loaded.items()
        }
        self.follow(stamp)
        with LOCK:
            if (touched := step.changes()[1]) is None:
                return
            for name, rows in found.items():
                if name not in touched:
                    self.objects.setdefault(name, rows)
            self.size += len(found) + sum(map(len, found.values()))

    def fill(self, crowds: Mapping[str, Crowd], wanted: Slice) -> None:
        """Gives each of the crowds that slice, in one read."""
        found: dict[str, list[Relationship]] = {
            name: [] for name, crowd in crowds.items() if wanted not in crowd
        }
        if not found:
            return
        stamp, rows = self.source.select("object", [*found], wanted)
        self.follow(stamp)  # a crowd that has changed is dropped, so filling it does no harm
        for row in filter(self.model.permits, rows):
            found[row.object].append(row)
        for name, part in found.items():
            crowds[name][wanted] = part
        self.size += len(found) + len(rows)

    def follow(self, seen: Stamp) -> None:
        """Afterwards the cache is at least as new as a read that saw this stamp."""
        while seen != self.stamp:
            step = self.step
            stamp, touched = self.source.changes(self.stamp)
            with LOCK:
                if step is self.step:  # or another thread got there first, perhaps with less
                    if stamp != self.stamp:
                        self._advance(stamp, touched)
                    return

    def clear(self) -> None:
        with LOCK:
            self._advance(self.stamp, None)

    def _advance(self, stamp: Stamp, touched: set[str] | None) -> None:
        if touched is None:
            old = self.on_clear()
            self.objects, self.size = {}, 0
            self.generation += 1
            del old  # only now, since freeing it changes nodes that a reader may be on
        elif dropped := [name for name in touched if name in self.objects]:
            self.on_drop(dropped)
            for name in dropped:
                del self.objects[name]
            self.generation += 1
        self.step = self.step.then(touched)
        self.stamp = stamp  # last: a reader that finds it goes on without the lock
