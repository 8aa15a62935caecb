"""No connection crosses a fork.

A child would share a socket or a file lock with its parent, and SQLite would believe that it held
the parent's locks, so that the parent could delete the log that the child writes to.
"""

import os
import threading
import time
import weakref
from typing import Protocol


class Holder(Protocol):
    def before_fork(self) -> None: ...

    def after_fork(self, *, in_child: bool) -> None: ...


_holders: "weakref.WeakSet[Holder]" = weakref.WeakSet()
_paused: list[Holder] = []
_forking = threading.Lock()
_waiting = False
"""Whether a fork is on its way."""
_deciding: dict[int, None] = {}

PATIENCE = 10.0


def hold_forks_off() -> int:
    """A child would inherit the lock of any import under way. Pass the result to `allow_forks`."""
    _deciding[thread := threading.get_ident()] = None
    if _waiting:
        del _deciding[thread]
        with _forking:
            _deciding[thread] = None
    return thread


def allow_forks(thread: int) -> None:
    _deciding.pop(thread, None)


def tell_of_forks(holder: Holder) -> None:
    with _forking:
        _holders.add(holder)


def _before() -> None:
    global _waiting
    _forking.acquire()
    _waiting = True
    deadline = time.monotonic() + PATIENCE
    while {*_deciding} - {threading.get_ident()} and time.monotonic() < deadline:
        time.sleep(0.001)
    for holder in list(_holders):
        _paused.append(holder)
        holder.before_fork()


def _after(*, in_child: bool) -> None:
    global _waiting
    if in_child:
        _deciding.clear()
    while _paused:
        _paused.pop().after_fork(in_child=in_child)
    _waiting = False
    _forking.release()


os.register_at_fork(
    before=_before,
    after_in_parent=lambda: _after(in_child=False),
    after_in_child=lambda: _after(in_child=True),
)
