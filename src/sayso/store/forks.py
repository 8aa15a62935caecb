"""No connection crosses a fork.

A child would share a socket or a file lock with its parent, and SQLite would believe that it held
the parent's locks, so that the parent could delete the log that the child writes to.
"""

import os
import threading
import weakref
from typing import Protocol


class Holder(Protocol):
    def before_fork(self) -> None: ...

    def after_fork(self, *, in_child: bool) -> None: ...


_holders: "weakref.WeakSet[Holder]" = weakref.WeakSet()
_paused: list[Holder] = []
_forking = threading.Lock()


def tell_of_forks(holder: Holder) -> None:
    with _forking:
        _holders.add(holder)


def _before() -> None:
    _forking.acquire()
    for holder in list(_holders):
        _paused.append(holder)
        holder.before_fork()


def _after(*, in_child: bool) -> None:
    while _paused:
        _paused.pop().after_fork(in_child=in_child)
    _forking.release()


os.register_at_fork(
    before=_before,
    after_in_parent=lambda: _after(in_child=False),
    after_in_child=lambda: _after(in_child=True),
)
