"""`sayso migrate`."""

import json
import time
from contextlib import closing

import pytest

from sayso.approval.approver import Answer
from sayso.base.errors import SaysoError
from sayso.gate.admin import grants
from sayso.store import schema
from sayso.store.migration import migrate
from sayso.store.store import Store
from tests.store.support import OLD_READ, READ, WRITE, change, count
from tests.workspace import PERSON


@pytest.fixture
def stores(hr, database_url):
    with closing(Store.open()) as source, closing(Store.open(url=database_url)) as target:
        yield source, target


def contents(store):
    select = store.database.rows
    return {table: sorted(select(f"SELECT * FROM {table}"), key=repr) for table in schema.TABLES}


def test_everything_carries_on_in_postgres(hr, stores, database_url, monkeypatch):
    source, target = stores
    run = hr.run()
    hr.approve(run.authorize(*WRITE).request, Answer.always())
    run.authorize(*WRITE)
    hr.approve(run.authorize(*OLD_READ).request)
    grants.make_grant(hr.project(), PERSON, "lead", ["same-branch"], "*", time.time() + 600)
    with source.write():
        for number in range(1100):
            source.records.append("another", "note", number, {"user": "다나"})
    checkpoint = str(source.records.head(str(hr.folder)))

    result = hr.sayso("migrate", "--json", env={"SAYSO_DATABASE_URL": database_url})
    assert json.loads(result.stdout)["checkpoints"][str(hr.folder)] == checkpoint
    moved = contents(target)
    moved["documents"] = [row for row in moved["documents"] if row[1] != "rules"]  # once a file
    assert moved == contents(source)
    assert target.key == source.key

    left_behind = run.authorize(*OLD_READ)
    assert left_behind.reason == "error" and "set SAYSO_DATABASE_URL" in str(left_behind.checks)
    assert "set SAYSO_DATABASE_URL" in hr.sayso("serve", "--port", 0).stderr
    monkeypatch.setenv("SAYSO_DATABASE_URL", database_url)
    run = hr.gate().attach(run.token)
    assert run.authorize(*WRITE).approval == "RULE_APPROVED"
    assert run.authorize(*OLD_READ).approval == "HUMAN_APPROVED"
    assert hr.json("audit", "verify", "--checkpoint", checkpoint)["ok"]


def test_a_copy_leaves_the_home_in_use_and_is_never_overwritten(hr, stores, database_url):
    copied = hr.sayso("migrate", "--copy", database_url)
    assert copied.returncode == 0 and "relationships: 7" in copied.stdout
    assert database_url.split(":")[2].partition("@")[0] not in copied.stdout
    before = contents(stores[1])
    again = hr.sayso("migrate", database_url)
    assert again.returncode == 1 and "is in use" in again.stderr
    assert contents(stores[1]) == before
    assert hr.run().authorize(*READ).allowed


OBSTACLES = {
    "record 1 was edited": lambda hr, source, _: change(source, "UPDATE records SET agent = 'x'"),
    "approval-rules.json": lambda hr, *_: hr.rules_file.write_text("{"),
    "check constraint": lambda hr, _, target: change(target, "ALTER TABLE runs ADD CHECK (false)"),
}


@pytest.mark.parametrize("cause", OBSTACLES)
def test_it_is_all_or_nothing(hr, stores, cause):
    run, (source, target) = hr.run(), stores
    OBSTACLES[cause](hr, source, target)
    key = target.key
    with pytest.raises(SaysoError, match=cause):
        migrate(source, target, retire=True)
    assert not any(count(target, table) for table in schema.TABLES)
    assert target.database.row("SELECT value FROM meta WHERE name = 'key'") == (key.hex(),)
    assert run.authorize(*READ).allowed


def test_it_needs_a_database_and_a_home(workspace, database_url):
    for arguments, words in (([], "no database is named"), ([database_url], "nothing to move")):
        result = workspace.sayso("migrate", *arguments)
        assert result.returncode == 2 and words in result.stderr
    assert not workspace.home.exists()
