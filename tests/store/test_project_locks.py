"""On PostgreSQL each project has its own lock, and what projects share stays whole."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from sayso.audit import chain
from sayso.store import expiry
from sayso.store.database import SHARED
from sayso.store.store import Store
from tests.store.support import change, count


@pytest.fixture
def store(on_postgres):
    with closing(Store.open()) as opened:
        yield opened


@pytest.fixture(params=["a thread", "a replica"])
def other(request, store):
    with closing(Store.open()) as replica:
        yield store if request.param == "a thread" else replica


def write(store, lock):
    with store.write(lock):
        pass


@pytest.mark.parametrize(
    ("held", "wanted", "waits"),
    [
        ("a", "b", False),
        ("a", SHARED, False),
        ("a", "a", True),
        ("a", None, True),
        (None, "b", True),
    ],
)
def test_who_waits_for_whom(store, other, held, wanted, waits):
    with ThreadPoolExecutor(1) as pool:
        with store.write(held):
            writing = pool.submit(write, other, wanted)
            if waits:
                with pytest.raises(TimeoutError):
                    writing.result(0.2)
            else:
                writing.result(30)
        writing.result(30)


def test_a_record_for_another_project_takes_that_project_s_lock(store, other):
    with ThreadPoolExecutor(1) as pool, store.write("a"):
        store.records.append("b", "note", 1.0, {})
        with pytest.raises(TimeoutError):
            pool.submit(other.records.append, "b", "note", 1.0, {}).result(0.2)
    assert chain.verify(store.records.links("b")).records == 2


def test_projects_that_edit_the_rules_at_once_lose_none(store, other):
    together = threading.Barrier(4)

    def add(number):
        own, project = (store, other)[number % 2], f"p{number}"
        together.wait()
        for turn in range(10):
            with own.write(project):
                own.records.append(project, "note", 1.0, {})
                document = own.rules.document()
                document["rules"].append({"operation": "x", "match": f"{turn}", "project": project})
                own.rules.save(document)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(4)))
    assert len(store.rules.entries()) == 40
    assert {chain.verify(store.records.links(f"p{n}")).records for n in range(4)} == {10}


def test_a_sweep_does_not_wait_for_another_project_s(store, other):
    change(store, "INSERT INTO tickets VALUES ('h', 'link', 'pat', 1, '')")

    def sweep(own, project):
        with own.write(project):
            expiry.sweep(own.database, project, 2.0)

    with ThreadPoolExecutor(1) as pool, store.write("a"):
        sweep(store, "a")
        pool.submit(sweep, other, "b").result(30)
    assert count(store, "tickets") == 0


def test_many_projects_do_not_keep_a_connection_each(store):
    for number in range(20):
        write(store, f"p{number}")
    assert sum(bool(writer.connection) for writer in store.database._writers.values()) <= 6
