"""What each release stored, this one opens whole and carries on from."""

import gzip
import json
import shutil
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from sayso import Gate
from sayso.approval.approver import Answer
from sayso.approval.requests import Person
from sayso.audit import chain
from sayso.audit.explain import event_line
from sayso.gate.admin import trust
from sayso.gate.approvals.inbox import Inbox
from sayso.gate.approvals.waiting import WaitingList
from sayso.gate.engine.engine import Engine
from sayso.gate.engine.integrity import verify_record
from sayso.gate.home import Home
from sayso.store import schema
from sayso.store.keys import Keys
from sayso.store.people import People
from sayso.store.records import Filter
from sayso.store.sqlite import SqliteDatabase
from sayso.store.store import Store
from tests.formats.make import FOLDER, LIMITED_POLICY, NOW, OTHER_WRITE, project_on
from tests.postgres import shared_server
from tests.store.support import OLD_READ, READ, WRITE
from tests.workspace import PERSON

KEPT = sorted(Path(__file__).parent.glob("version-*"))


@pytest.fixture(params=KEPT, ids=lambda folder: folder.name)
def kept(request):
    return request.param


def unpack(kept, home):
    home.mkdir()
    (home / "sayso.db").write_bytes(gzip.decompress((kept / "sayso.db.gz").read_bytes()))
    shutil.copy(kept / "approval-rules.json", home)


@pytest.fixture(params=["sqlite", "postgres"])
def project(request, kept, home):
    url = None
    if request.param == "sqlite":
        unpack(kept, home)
    else:
        url = shared_server().new_database()
        with psycopg.connect(url) as connection:
            connection.execute(gzip.decompress((kept / "postgres.sql.gz").read_bytes()))
    with closing(Store.open(url=url)) as store:
        yield project_on(store, (kept / "sayso.yaml").read_text())


def test_the_record_is_whole(kept, project):
    records, point = project.store.records, (kept / "checkpoint.txt").read_text()
    assert chain.verify(records.links("hr"), chain.Checkpoint.parse(point)).ok
    exported = (kept / "audit.jsonl").read_text(encoding="utf-8").splitlines()
    assert [chain.export_line(*each) for each in records.stored("hr")] == exported
    assert all(event_line(record) for record in records.scan("hr"))
    assert len(records.latest("hr", Filter(mentions="pat", events=["policy_trusted"]))) == 1


def test_runs_approvals_and_rules_carry_on(kept, project):
    secrets = json.loads((kept / "secrets.json").read_text())
    run = Gate(Engine(project), wait=0).attach(secrets["run"])
    Inbox(project).answer(secrets["open"], PERSON, Answer.once())
    calls = (READ, WRITE, OLD_READ, OTHER_WRITE)
    approvals = [run.authorize(*call, cwd=FOLDER).approval for call in calls]
    assert approvals == ["MODE_APPROVED", "RULE_APPROVED", "HUMAN_APPROVED", "HUMAN_APPROVED"]
    assert run.exception_is_open("same-branch", "feature")
    assert chain.verify(project.store.records.links("hr")).ok


def test_everything_else_is_there(kept, project):
    secrets, store = json.loads((kept / "secrets.json").read_text()), project.store
    people, run = People(store.database), store.runs.by_token("hr", secrets["run"])
    assert trust.trusted_text(project).text == (kept / "sayso.yaml").read_text()
    assert store.projects.state("hr")[2] == "ask"
    assert [grant.grantee for grant in store.grants.all("hr") if grant.live(NOW)] == ["lead"]
    assert Keys(store.database).find("hr", secrets["key"], NOW).users == ("dana",)
    assert people.find("session", secrets["session"], NOW).name == "dana"
    assert people.passkey("aWQ").sign_count == 3
    assert store.runs.live("hr", NOW) == [run] and run.context == {"region": "kr"}
    assert store.activity.made_digest("hr", f"{FOLDER}/scratch.py", run.id) == "digest"
    assert list(store.activity.rule_uses()) == [store.rules.entries()[0].rule.id]


def test_an_upgraded_store_is_guarded_like_a_new_one(kept, project):
    secrets, store = json.loads((kept / "secrets.json").read_text()), project.store
    run = Gate(Engine(project), wait=0).attach(secrets["run"])
    assert run.authorize(*READ).allowed and verify_record(project).ok
    assert WaitingList(Home.of(project)).ids(Person("dana", "web")) == [secrets["open"]]
    with store.write():
        store.database.run("DELETE FROM records")
    store.close()
    assert run.authorize(*READ).reason == "error" and not verify_record(project).ok


@pytest.mark.parametrize("kept", KEPT[1:], ids=lambda folder: folder.name)
def test_published_policies_and_limits_carry_on(project):
    limited = project_on(project.store, LIMITED_POLICY, "limited")
    assert project.store.policies.latest("limited").author == PERSON.name
    run = Gate(Engine(limited), wait=0).start("dana", "assistant", cwd=FOLDER)
    assert [run.authorize(*READ).reason for _ in range(2)] == ["allowed", "limit_reached"]


def test_the_export_verifies_against_its_checkpoint(kept, workspace):
    files = (kept / "audit.jsonl", "--checkpoint", kept / "checkpoint.txt")
    assert workspace.json("audit", "verify", *files)["records"] > 20


def test_an_upgraded_store_has_the_same_tables_as_a_new_one(kept, home, tmp_path):
    """So a released step of the schema cannot be changed in place."""
    unpack(kept, home)
    sql = "SELECT name, sql FROM sqlite_master ORDER BY name"
    assert SqliteDatabase(str(home)).rows(sql) == SqliteDatabase(str(tmp_path)).rows(sql)
    assert KEPT[-1].name == f"version-{schema.VERSION}"
