"""Lets waiting callers know that somebody has an inbox open."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sayso.base.errors import StoreError
from sayso.store.store import Store

HEARTBEAT = 2.0


@contextmanager
def listening(store: Store, project: str | None, user: str | None) -> Iterator[None]:
    """None stands for every project, or every user. A killed inbox lapses within seconds."""
    listener, stopped = secrets.token_hex(8), threading.Event()

    def beat() -> None:
        with store.write():
            store.requests.listen(listener, project, user, time.time() + 3 * HEARTBEAT)

    def keep_beating() -> None:
        while not stopped.wait(HEARTBEAT):
            with suppress(StoreError):
                beat()

    beat()
    thread = threading.Thread(target=keep_beating, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()
        with suppress(StoreError), store.write():
            store.requests.stop_listening(listener, time.time())
