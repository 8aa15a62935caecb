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
_deciding: set[int] = set()

PATIENCE = 10.0


class _HeldOff:
    """A fork waits for it, since its child would inherit the lock of any import under way."""

    def __enter__(self) -> None:
        _deciding.add(thread := threading.get_ident())
        if _forking.locked():
            _deciding.discard(thread)
            with _forking:
                _deciding.add(thread)

    def __exit__(self, *_: object) -> None:
        _deciding.discard(threading.get_ident())


forks_held_off = _HeldOff()


def tell_of_forks(holder: Holder) -> None:
    with _forking:
        _holders.add(holder)


def _before() -> None:
    _forking.acquire()
    deadline = time.monotonic() + PATIENCE
    while _deciding - {threading.get_ident()} and time.monotonic() < deadline:
        time.sleep(0.001)
    for holder in list(_holders):
        _paused.append(holder)
        holder.before_fork()


def _after(*, in_child: bool) -> None:
    if in_child:
        _deciding.clear()
    while _paused:
        _paused.pop().after_fork(in_child=in_child)
    _forking.release()


os.register_at_fork(
    before=_before,
    after_in_parent=lambda: _after(in_child=False),
    after_in_child=lambda: _after(in_child=True),
)
