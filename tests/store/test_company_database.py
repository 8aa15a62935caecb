"""A database that has a standby, other applications' tables, and roles that may only read."""

import gzip
import re
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from sayso.audit import chain
from sayso.base.errors import StoreError
from sayso.store import schema
from sayso.store.store import Store
from tests.postgres import free_port, shared_server
from tests.store.support import READ, WRITE, count, verification

ROOT = Path(__file__).parents[2]
RELEASED = ROOT / "tests/formats/version-1"
LOOKALIKE = "CREATE TABLE meta (name text, value text); INSERT INTO meta VALUES ('version', '1')"
OTHERS = {
    "meta": "CREATE TABLE meta (id int); INSERT INTO meta VALUES (7)",
    "a meta just like ours": LOOKALIKE,
    "other tables": "CREATE TABLE projects AS SELECT 7 AS id; CREATE TABLE runs AS SELECT 8 AS id",
    "a view": "CREATE VIEW requests AS SELECT 7 AS id",
    "a type": "CREATE TYPE grants AS ENUM ('all')",
    "an index": "CREATE TABLE jobs (parent int); CREATE INDEX runs_by_parent ON jobs (parent)",
}


def tables_in(url):
    sql = "SELECT table_name FROM information_schema.tables WHERE table_schema = 'public'"
    with psycopg.connect(url) as admin:
        names = [name for (name,) in admin.execute(sql)]
        return {name: admin.execute(f"TABLE {name}").fetchall() for name in names}


def execute(url, sql):
    with psycopg.connect(url) as admin:
        admin.execute(sql)


@pytest.mark.parametrize("name", OTHERS)
def test_another_applications_names_are_left_alone(on_postgres, request, name):
    execute(on_postgres, OTHERS[name])
    before, hr = tables_in(on_postgres), request.getfixturevalue("hr")
    hr.approve(hr.run().authorize(*WRITE).request)
    assert hr.run().authorize(*WRITE).allowed
    assert verification(hr.project()).ok
    after = tables_in(on_postgres)
    assert {table: rows for table, rows in after.items() if table in before} == before
    assert after.keys() - before.keys() == {f"sayso_{each}" for each in ("meta", *schema.TABLES)}


def test_a_home_moves_in_beside_them(hr, database_url):
    execute(database_url, LOOKALIKE)
    assert hr.run().authorize(*READ).allowed
    shared = {"SAYSO_DATABASE_URL": database_url}
    assert hr.sayso("migrate", env=shared).returncode == 0
    assert tables_in(database_url)["meta"] == [("version", "1")]
    assert len(tables_in(database_url)["sayso_records"]) == len(hr.records())


def test_a_released_database_is_upgraded_beside_a_table_with_a_new_name():
    url = shared_server().new_database()
    execute(url, gzip.decompress((RELEASED / "postgres.sql.gz").read_bytes()))
    execute(url, "CREATE TABLE policies AS SELECT 'life' AS kind")
    point = chain.Checkpoint.parse((RELEASED / "checkpoint.txt").read_text())
    for _ in ("upgraded", "opened again"):
        with closing(Store.open(url=url)) as store:
            assert chain.verify(store.records.links("hr"), point).ok
            assert count(store, "policies") == 0
    assert tables_in(url)["policies"] == [("life",)]


def test_the_primary_is_picked_from_several_hosts(monkeypatch):
    primary = shared_server()
    url = primary.new_database()
    with closing(Store.open(url=url)) as store:
        store.records.append("p", "note", 1.0, {})

    def at(*ports):
        hosts = ",".join(f"127.0.0.1:{port}" for port in ports)
        return closing(Store.open(url=url.replace(f"127.0.0.1:{primary.port}", hosts)))

    with primary.standby() as standby:
        for ports in ((standby.port, primary.port), (primary.port, standby.port)):
            with at(*ports) as store:
                store.records.append("p", "note", 2.0, {})
                assert store.database.row("SELECT pg_is_in_recovery()") == (False,)
        with at(standby.port) as store:
            assert store.database.row("SELECT pg_is_in_recovery()") == (True,)
            assert chain.verify(store.records.links("p")).ok
        with at(standby.port, free_port()) as store, pytest.raises(StoreError, match="standby"):
            store.records.head("p")


def test_the_manuals_read_only_role_reads_and_verifies_the_record(home, request, monkeypatch):
    server = shared_server()
    monkeypatch.setenv("SAYSO_DATABASE_URL", url := server.new_database())
    hr = request.getfixturevalue("hr")
    decided = hr.run().authorize(*READ).id
    steps = re.search(r"```sql\n(.*?)```", (ROOT / "docs/operating.md").read_text(), re.S)[1]
    execute(url, steps.replace("A-PASSWORD", server.password))
    reader = url.replace("//sayso:", "//sayso_reader:")
    before = tables_in(url)
    for command, words in {
        "audit verify": "The record is intact",
        "audit checkpoint": "sayso-checkpoint-1",
        "audit export": decided,
        f"why {decided}": "evaluation.read",
    }.items():
        done = hr.sayso(*command.split(), env={"SAYSO_DATABASE_URL": reader})
        assert (done.returncode, words in done.stdout) == (0, True), done.stderr
    monkeypatch.setenv("SAYSO_DATABASE_URL", reader)
    with pytest.raises(StoreError, match="read-only"):
        hr.run()
    assert tables_in(url) == before
