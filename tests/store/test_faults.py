"""No record, no execution: with a store that fails at each write, is full, or is broken."""

import itertools
import sqlite3
import time
from collections import Counter
from contextlib import suppress

import pytest

from sayso import Denied
from sayso.approval.approver import Answer
from sayso.base.errors import SaysoError
from sayso.gate.admin import grants, relationships, rules
from sayso.gate.approvals.inbox import Inbox
from sayso.gate.home import Home
from sayso.relations.relationship import Relationship
from sayso.store import postgres, sqlite
from sayso.store.store import Store
from tests.store.support import OLD_READ, READ, WRITE, change, count, processes, verification
from tests.workspace import PERSON


class Fault:
    """Fails the connection's Nth write. A commit can also land, with only its reply lost."""

    def __init__(self, monkeypatch, engine):
        self.countdown = -1
        connection = sqlite._File if engine == "sqlite" else postgres._Connection
        for name in ("begin", "run", "run_many", "commit"):
            monkeypatch.setattr(connection, name, self._failing(getattr(connection, name), name))

    def _failing(self, method, name):
        def failing(*arguments, **options):
            self._tick()
            result = method(*arguments, **options)
            if name == "commit":
                self._tick()
            return result

        return failing

    def _tick(self):
        self.countdown -= 1
        if self.countdown == 0:
            raise OSError("the disk failed")


def main_flows(gate, turn, ran):
    project = gate._backend.project
    inbox = Inbox(project)

    def call(run, tool, args):
        decision = run.authorize(tool, args)
        if decision.allowed:
            ran.append(decision.id)
            run.finish(decision)
        return decision.request or ""

    def answer_and_repeat(tool, args, answer):
        with gate.start("dana", "assistant") as run:
            request = call(run, tool, args)
            phrase = inbox.show(request, PERSON).phrase
            inbox.answer(request, PERSON, answer or Answer.confirm(phrase))
            call(run, tool, args)

    rows = [Relationship(f"user:{turn}-{n}", "head", "org:x") for n in range(2)]
    flows = [
        lambda: relationships.store_rows(project, rows, "manual", "pat"),
        lambda: answer_and_repeat(WRITE[0], WRITE[1] | {"score": turn}, Answer.always()),
        lambda: rules.remove_rule(Home.of(project), "1", "pat"),
        lambda: answer_and_repeat(*OLD_READ, None),
        lambda: grants.make_grant(project, PERSON, "lead", ["same-branch"], "*", time.time() + 9),
    ]
    for flow in flows:
        with suppress(SaysoError):
            flow()


def test_whichever_write_fails_nothing_happens_unrecorded(engine, hr, monkeypatch):
    fault, gate, ran = Fault(monkeypatch, engine), hr.gate(wait=0), []
    related = count(hr.project().store, "relationships")
    for turn in itertools.count(1):
        fault.countdown = turn
        main_flows(gate, turn, ran)
        if fault.countdown > 0:
            break
    fault.countdown = -1
    assert turn > 70

    project, records = hr.project(), hr.records()
    store, events = project.store, Counter(record["event"] for record in records)
    allowed = [record for record in records if record.get("verdict") == "allow"]
    assert len(ran) > turn and {record["id"] for record in allowed} >= set(ran)
    spent = [c["request"] for record in allowed for c in record["checks"] if c.get("request")]
    answered = {record["request"] for record in hr.records("request_answered")}
    assert len(spent) == len(set(spent)) > 50 and answered >= set(spent)
    assert {e.rule.id for e in store.rules.entries()} <= {
        r["rule"] for r in hr.records("rule_added")
    }
    assert count(store, "runs") == events["run_started"]
    assert count(store, "runs WHERE ended = 1") == events["run_ended"]
    assert count(store, "grants") == events["grant_created"]
    assert count(store, "requests WHERE state = 'approved'") == events["request_answered"]
    assert count(store, "relationships") - related == 2 * (events["relations_changed"] - 1)
    assert verification(project).ok


FILLER = f"""
import resource
from sayso import Gate
run = Gate.open().start("dana", "assistant")
most = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
for room in (300_000, 301_000, 400_000, most):
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, most))
    for _ in range(40):
        decision = run.authorize(*{READ})
        print(decision.verdict, decision.reason, decision.id)
"""


def test_a_full_disk_denies_until_there_is_room_again(hr):
    with sqlite3.connect(hr.home / "sayso.db") as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    with processes(FILLER, 1) as [filler]:
        answers = [line.split() for line in filler.stdout]
    allowed = [record_id for verdict, _, record_id in answers if verdict == "allow"]
    assert {reason for _, reason, _ in answers} == {"allowed", "error"}
    assert answers[0][0] == answers[-40][0] == "allow" and answers[-41][0] == "deny"
    assert [record["id"] for record in hr.records("decision")] == allowed
    assert verification(hr.project()).ok
    with sqlite3.connect(hr.home / "sayso.db") as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_with_the_store_unwritable_nothing_runs(engine, hr):
    gate, ran = hr.gate(), []
    read = gate.tool("evaluation.read")(lambda employeeId, period: ran.append(employeeId))
    store = gate._backend.project.store
    with gate.start("dana", "assistant").active():
        read(100, "2026-H1")
        if engine == "sqlite":  # permissions would not stop root
            (hr.home / "sayso.db.lock").unlink()
            (hr.home / "sayso.db.lock").mkdir()
        else:
            change(store, "ALTER TABLE records ADD CHECK (false) NOT VALID")
        store.close()
        with pytest.raises(Denied) as refusal:
            read(100, "2026-H1")
    assert (ran, refusal.value.decision.reason) == ([100], "error")


def test_reading_creates_nothing_and_what_is_created_is_private(workspace):
    store = Store.open()
    assert store.records.head("p").seq == 0
    assert not workspace.home.exists()
    store.records.append("p", "note", 1, {})
    assert store.records.head("p").seq == 1
    assert {path.stat().st_mode & 0o77 for path in (workspace.home, *workspace.home.iterdir())} == {
        0
    }


def test_a_damaged_file_is_named_and_left_alone(workspace):
    workspace.home.mkdir()
    (workspace.home / "sayso.db").write_bytes(junk := b"not a database" * 1000)
    result = workspace.sayso("audit", "verify")
    assert result.returncode == 1
    assert "sayso.db is damaged" in result.stderr and "restore a backup" in result.stderr
    assert (workspace.home / "sayso.db").read_bytes() == junk
