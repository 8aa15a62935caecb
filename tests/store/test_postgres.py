"""What only PostgreSQL has: a URL, a network, and notifications."""

import socket
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

from sayso.base.errors import StoreError
from sayso.relations.relationship import Relationship
from sayso.store import postgres, postgres_dial
from sayso.store.store import Store
from tests.postgres import shared_server
from tests.store.support import READ, WRITE, count, verification


def complaint(url):
    with pytest.raises(StoreError) as failure:
        Store.open(url=url).records.head("p")
    return "".join(traceback.format_exception(failure.value))


@pytest.mark.parametrize(
    ("shape", "words"),
    [
        ("postgresql://sayso:hunter2@{here}/db", "127.0.0.1"),
        ("postgres://{here}/db?password=hunter2", "127.0.0.1"),
        ("postgresql://sayso:a@hunter2@{here}/db", "%40"),
        ("postgresql://sayso:hunter2/a@{here}/db", "%2F"),
        ("postgresql://sayso:hunter2%zz@{here}/db", "%25"),
        ("postgresql://sayso:hunter2@{here}/db?nonsense=1", "cannot be read"),
        ("postgresql+psycopg://sayso:hunter2@{here}/db", "postgresql://USER"),
        ("hunter2", "postgresql://USER"),
    ],
)
def test_no_failure_shows_the_password(shape, words):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        said = complaint(shape.format(here=f"127.0.0.1:{deaf.getsockname()[1]}"))
    assert words in said and "hunter2" not in said


def test_a_wrong_password_or_encoding_is_named(database_url):
    server = shared_server()
    said = complaint(database_url.replace(server.password, "hunter2"))
    assert "password authentication failed" in said and "hunter2" not in said
    assert "create it with UTF8" in complaint(
        server.new_database("ENCODING LATIN1 TEMPLATE template0")
    )


def test_the_database_s_own_defaults_weaken_nothing():
    url = shared_server().new_database("LOCALE_PROVIDER icu ICU_LOCALE 'en' TEMPLATE template0")
    with psycopg.connect(url, autocommit=True) as admin:
        for setting in ("synchronous_commit = off", "default_transaction_isolation = serializable"):
            admin.execute(f"ALTER DATABASE {admin.info.dbname} SET {setting}")
    users = ["user:B", "user:_", "user:a"]
    with closing(Store.open(url=url)) as store, store.write():
        store.relationships.put("p", "s", [Relationship(user, "head", "org:a") for user in users])
        assert [row.user for row, _ in store.relationships.find("p")] == users
        assert store.database.row("SHOW synchronous_commit") == ("on",)
        assert store.database.row("SHOW transaction_isolation") == ("read committed",)


def test_nothing_is_kept_in_the_home(on_postgres, hr):
    run = hr.run()
    hr.approve(run.authorize(*WRITE).request)
    assert run.authorize(*WRITE).allowed
    assert not hr.home.exists()


def test_a_waiter_is_woken_and_misses_nothing_between_waits(on_postgres, hr):
    run = hr.run()
    database, began = run._backend.project.store.database, time.monotonic()
    with ThreadPoolExecutor(1) as pool, closing(database):
        pool.submit(database.wait, 120).result()  # it returns once it listens
        woken = pool.submit(database.wait, 120)
        time.sleep(0.2)
        assert not woken.done()
        request = hr.run().authorize(*WRITE).request
        woken.result()
        hr.approve(request)
        time.sleep(0.2)
        pool.submit(database.wait, 120).result()
    assert time.monotonic() - began < 120


def test_it_denies_while_the_server_is_down_and_then_carries_on(on_postgres, hr):
    server, run, idle = shared_server(), hr.run(), hr.run()
    database = run._backend.project.store.database
    before = run.authorize(*READ)
    assert idle.check(*READ).allowed
    database.wait(120)
    server.crash()
    try:
        assert run.authorize(*READ).reason == run.check(*READ).reason == "error"
    finally:
        server.start()
    began = time.monotonic()
    database.wait(120)
    assert time.monotonic() - began < 120
    assert idle.check(*READ).allowed  # its connections are dead, and it has not noticed yet
    after = [idle.authorize(*READ).id, run.authorize(*READ).id]
    assert [record["id"] for record in hr.records("decision")] == [before.id, *after]
    assert verification(hr.project()).ok


def test_it_denies_while_the_server_is_frozen_and_then_carries_on(on_postgres, hr, monkeypatch):
    run = hr.run()
    assert run.authorize(*READ).allowed and run.check(*READ).allowed
    database = run._backend.project.store.database
    database._dial.parameters["connect_timeout"] = "2"
    with monkeypatch.context() as patch, shared_server().frozen():
        patch.setattr(postgres_dial, "_LONGEST_SILENCE", 0.2)
        with ThreadPoolExecutor() as pool:
            tries = [pool.submit(decide, *READ) for decide in (run.authorize, run.check)]
        assert {each.result().reason for each in tries} == {"error"}
    database._dial.parameters["connect_timeout"] = "90"
    assert run.authorize(*READ).allowed
    assert len(hr.records("decision")) == 2


def test_a_write_cut_off_halfway_is_not_continued_on_a_new_connection(on_postgres):
    with closing(Store.open()) as store, psycopg.connect(on_postgres, autocommit=True) as admin:
        with pytest.raises(StoreError), store.write():
            store.documents.put("p", "first", "")
            pid = store.database.row("SELECT pg_backend_pid()")
            admin.execute("SELECT pg_terminate_backend(%s, 60000)", pid)
            store.documents.put("p", "second", "")
        assert count(store, "documents") == 0


def test_a_slow_edit_by_hand_is_seen_by_the_next_write(on_postgres, hr):
    run = hr.run()
    with psycopg.connect(on_postgres) as admin:
        admin.execute("UPDATE projects SET mode = 'read-only'")
        assert [run.authorize(*WRITE).verdict for _ in range(3)] == ["ask"] * 3
    assert run.authorize(*WRITE).reason == "mode_denied"


def test_each_write_notifies_however_often_it_asks_to(on_postgres):
    with closing(Store.open()) as store, psycopg.connect(on_postgres, autocommit=True) as listener:
        listener.execute("LISTEN sayso")
        for times in (1, 2, 1):
            with store.write():
                for _ in range(times):
                    store.database.notify()
            assert list(listener.notifies(timeout=60, stop_after=1))


def test_a_group_of_decisions_costs_as_few_statements_as_one(on_postgres, hr, monkeypatch):
    run, sent = hr.run(), []
    project = run._backend.project
    run.authorize(*READ)
    for name in ("execute", "executemany"):
        method = getattr(psycopg.RawCursor, name)
        monkeypatch.setattr(psycopg.RawCursor, name, lambda *a, m=method: sent.append(a) or m(*a))
    for size in (1, 30):
        sent.clear()
        with project.store.write(project.name):
            assert all(run.authorize(*READ).allowed for _ in range(size))
        assert 3 <= len(sent) <= 5  # the two reads are saved if nobody else has written


@pytest.mark.parametrize("records", [1, 50, 1200])
def test_a_replica_that_stalls_in_a_write_loses_the_lock(on_postgres, monkeypatch, records):
    impatient = postgres._SETTINGS + "; SET idle_in_transaction_session_timeout = '1s'"
    with closing(Store.open()) as stalled, closing(Store.open()) as other:
        with monkeypatch.context() as patch, pytest.raises(StoreError):
            patch.setattr(postgres, "_SETTINGS", impatient)
            with stalled.write():
                patch.undo()
                for _ in range(records):
                    stalled.records.append("p", "note", 1.0, {})
                other.records.append("p", "note", 1.0, {})
        assert count(other, "records") == 1
