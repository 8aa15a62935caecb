"""Lets waiting callers know that somebody has an inbox open."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from sayso.approval.requests import Person
from sayso.base.errors import StoreError
from sayso.core.call import RunState
from sayso.gate.approvals.approvers import may_answer
from sayso.gate.home import Home
from sayso.gate.project import Project
from sayso.store.database import SHARED
from sayso.store.people import People
from sayso.store.store import Store

HEARTBEAT = 2.0


def is_attended(project: Project, run: RunState) -> bool:
    """Whether an inbox is open whose person may answer one of this run's requests."""
    store, now = project.store, project.clock()
    names = store.requests.listeners(project.name, now)
    if not names or None in names:
        return bool(names)
    own = store.requests.open_of(run.user, now)
    waiting = [each for each in own if (each.project, each.agent) == (project.name, run.holder)]
    if run.user in names and not all(request.approvers for request in waiting):
        return True
    for_others = [request for request in waiting if request.approvers]
    people = (
        Person(name, "web", People(store.database).relationships(name, now))
        for name in (names if for_others else ())
        if name
    )
    return any(
        not each.has_yes_from(person.name) and may_answer(project, person, each)
        for person in people
        for each in for_others
    )


def attending(home: Home, person: Person) -> AbstractContextManager[None]:
    """For as long as this person has an inbox open."""
    return listening(home.store, None if person.owns_state else person.name)


@contextmanager
def listening(store: Store, user: str | None) -> Iterator[None]:
    """None stands for every user. A killed inbox lapses within seconds."""
    listener, stopped = secrets.token_hex(8), threading.Event()

    def beat() -> None:
        with store.write(SHARED):
            store.requests.listen(listener, user, time.time() + 3 * HEARTBEAT)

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
        with suppress(StoreError), store.write(SHARED):
            store.requests.stop_listening(listener, time.time())
