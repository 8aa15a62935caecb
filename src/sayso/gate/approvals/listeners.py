"""Lets waiting callers know that somebody has an inbox open."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sayso.approval.requests import Person, State
from sayso.base.errors import StoreError
from sayso.core.call import RunState
from sayso.gate.approvals.inbox import Inbox
from sayso.gate.project import Project
from sayso.store.people import People
from sayso.store.store import Store

HEARTBEAT = 2.0


def is_attended(project: Project, run: RunState) -> bool:
    """Whether an inbox is open whose person may answer one of this run's requests."""
    store, now = project.store, project.clock()
    names = store.requests.listeners(project.name, now)
    if not names:
        return False
    people = [
        Person(name, "web", People(store.database).relationships(name, now))
        for name in filter(None, names)
    ]
    waiting = store.requests.current(State.OPEN, now, project.name) if people else []
    return None in names or any(
        Inbox(project).may_answer(person, request)
        for request in waiting
        if (request.user, request.agent) == (run.user, run.holder)
        for person in people
    )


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
