"""Through a real PgBouncer in transaction mode, where no session is anybody's own."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import psycopg
import pytest

from sayso.base.errors import StoreError
from sayso.store.store import Store
from tests.postgres import shared_server
from tests.store.support import READ, WRITE, verification

SETTINGS = "SELECT current_setting('lock_timeout'), current_setting('synchronous_commit')"


@pytest.fixture(scope="module")
def through():
    with shared_server().pooler() as through:
        yield through


@pytest.fixture
def direct():
    url = shared_server().new_database()
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {admin.info.dbname} SET synchronous_commit = off")
    return url


@pytest.fixture
def pooled(home, through, direct, monkeypatch):
    monkeypatch.setenv("SAYSO_DATABASE_URL", through(direct))
    in_each_session(through(direct), "SELECT 1")
    return through(direct)


def in_each_session(url, sql):
    with ExitStack() as held:
        return [held.enter_context(psycopg.connect(url)).execute(sql).fetchall() for _ in range(3)]


def test_replicas_decide_at_once_and_leave_nothing_in_the_sessions(pooled, hr):
    runs = [hr.run() for _ in range(4)]

    def work(run):
        return [decide(*READ).reason for _ in range(15) for decide in (run.authorize, run.check)]

    runs[0]._backend.project.store.database.wait(120)
    with ThreadPoolExecutor(4) as threads:
        assert {reason for some in threads.map(work, runs) for reason in some} == {"allowed"}
    assert len(hr.records("decision")) == 60
    assert verification(hr.project()).ok
    left = (
        "SELECT name FROM pg_prepared_statements UNION SELECT pg_listening_channels()"
        " UNION SELECT mode FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"
    )
    assert in_each_session(pooled, left) == [[]] * 3
    assert in_each_session(pooled, SETTINGS) == [[("0", "off")]] * 3


def test_each_write_has_its_settings_in_whichever_session(pooled):
    with closing(Store.open()) as store:
        sessions = set()
        for _ in range(6):
            with store.write("p"):
                assert store.database.row(SETTINGS) == ("1min", "on")
                sessions.add(store.database.row("SELECT pg_backend_pid()"))
        assert len(sessions) == 3


def test_an_approval_is_spent_once(pooled, hr):
    runs = [hr.run() for _ in range(4)]
    hr.approve(runs[0].authorize(*WRITE).request)
    with ThreadPoolExecutor(4) as threads:
        verdicts = threads.map(lambda run: run.authorize(*WRITE).verdict, runs)
        assert sorted(verdicts) == ["allow", "ask", "ask", "ask"]


def test_a_change_by_another_is_seen_by_the_next_call(pooled, direct, hr):
    run = hr.run()
    with psycopg.connect(direct, autocommit=True) as admin:
        for mode, reason in [("auto", "allowed"), ("read-only", "mode_denied")] * 3:
            admin.execute("UPDATE projects SET mode = %s", [mode])
            assert [run.authorize(*WRITE).reason for _ in range(3)] == [reason] * 3


def test_a_waiter_is_woken(pooled, hr):
    run = hr.run()
    database, began = run._backend.project.store.database, time.monotonic()
    with ThreadPoolExecutor(1) as thread, closing(database):
        thread.submit(database.wait, 120).result()
        woken = thread.submit(database.wait, 120)
        hr.run().authorize(*WRITE)
        woken.result()
    assert time.monotonic() - began < 120


def test_a_database_that_is_replaced_behind_the_pooler_is_reported(pooled, direct, through):
    name, server = direct.rpartition("/")[2], shared_server()
    with closing(Store.open()) as store:
        store.records.append("p", "note", 1.0, {})
        with psycopg.connect(through(server.url("pgbouncer")), autocommit=True) as console:
            console.execute(f"PAUSE {name}")
            with psycopg.connect(server.url("postgres"), autocommit=True) as admin:
                admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
                admin.execute(f"CREATE DATABASE {name}")
            with closing(Store.open(url=direct)) as other:
                other.records.append("p", "note", 1.0, {})
            console.execute(f"RESUME {name}")
        for use in (store.database.confirm, lambda: store.records.append("p", "note", 2.0, {})):
            with pytest.raises(StoreError, match="replaced by another"):
                use()


def test_a_direct_connection_still_prepares_its_statements(on_postgres, hr):
    run = hr.run()
    assert all(run.authorize(*READ).allowed for _ in range(8))
    project = run._backend.project
    with project.store.write(project.name):
        assert project.store.database.rows("SELECT 1 FROM pg_prepared_statements")
