"""P10 for the store and the clock: losing the one or setting back the other loosens nothing."""

import shutil
import sqlite3
import time
from contextlib import closing

import psycopg
import pytest
from click.testing import CliRunner

from sayso import SaysoError
from sayso.cli.main import sayso
from sayso.gate.admin.grants import make_grant
from sayso.gate.engine.integrity import confirm_store, verify_record
from sayso.store import schema, timeline
from sayso.store.store import Store
from tests.store.conftest import database_url, engine, on_postgres  # noqa: F401
from tests.store.support import OLD_READ, READ, WRITE
from tests.workspace import PERSON, shell

HOUR, YEAR = 3600, 365 * 86400
on_both_stores = pytest.mark.usefixtures("engine")


def in_sqlite(home, *statements):
    with closing(sqlite3.connect(home / "sayso.db", isolation_level=None)) as database:
        for statement in statements:
            database.execute(statement)


def another_database(home):
    with closing(Store.open(home.parent / "other")) as other:
        other.records.append("p", "note", 1.0, {})
    return home.parent / "other" / "sayso.db"


def copied_over(home):
    in_sqlite(home, "PRAGMA wal_checkpoint(TRUNCATE)")
    shutil.copyfile(another_database(home), home / "sayso.db")


def moved_over(home):
    for file in home.glob("sayso.db-*"):
        file.unlink()
    another_database(home).rename(home / "sayso.db")


SQLITE_LOSSES = {
    "the folder deleted": shutil.rmtree,
    "the database deleted": lambda home: [file.unlink() for file in home.glob("sayso.db*")],
    "the file cut to nothing": lambda home: (home / "sayso.db").write_bytes(b""),
    "another moved over it": moved_over,
    "another copied over it": copied_over,
    "its rows deleted": lambda home: in_sqlite(home, *(f"DELETE FROM {t}" for t in schema.TABLES)),
}


def is_called_intact():
    done = CliRunner().invoke(sayso, ["audit", "verify"])
    assert (done.exit_code == 0) == ("is intact" in done.output)
    return done.exit_code == 0


def is_refused_as_lost(run):
    decision = run.authorize(*READ)
    return decision.reason == "error" and "deleted, emptied or replaced" in decision.message


@pytest.mark.parametrize("loss", SQLITE_LOSSES)
def test_p10_a_lost_sqlite_store_is_reported_and_not_made_afresh(hr, loss):
    gate = hr.gate()
    run = gate.start("dana", "assistant")
    assert run.authorize(*READ).allowed
    SQLITE_LOSSES[loss](hr.home)
    assert is_refused_as_lost(run) and is_refused_as_lost(run)
    for use in (
        lambda: gate.start("dana", "assistant"),
        lambda: confirm_store(run._backend.project),
    ):
        with pytest.raises(SaysoError, match="is lost"):
            use()
    if loss == "the folder deleted":
        assert not hr.home.exists()
    else:  # what is left of the folder tells a new process too
        with pytest.raises(SaysoError, match="is lost"):
            hr.run()
    assert not is_called_intact()


@pytest.mark.parametrize(
    "loss",
    [
        "DROP SCHEMA public CASCADE; CREATE SCHEMA public",
        f"TRUNCATE {', '.join(schema.TABLES)}",
        f"TRUNCATE meta, {', '.join(schema.TABLES)}",
        "UPDATE meta SET value = 'ab' WHERE name = 'key'",
        "DELETE FROM records WHERE seq > 1",
    ],
    ids=["dropped", "emptied", "emptied wholly", "replaced", "an older backup restored"],
)
def test_p10_a_lost_postgres_store_is_reported_and_not_made_afresh(on_postgres, hr, loss):  # noqa: F811
    run = hr.run()
    assert run.authorize(*READ).allowed
    with psycopg.connect(on_postgres, autocommit=True) as admin:
        admin.execute(loss)
        assert run.authorize(*READ).reason == "error"
        run._backend.close()  # as when the server restarts
        assert is_refused_as_lost(run)
        if loss.startswith("DROP"):
            assert admin.execute("SELECT to_regclass('meta')").fetchall() == [(None,)]
    assert not verify_record(run._backend.project).ok
    if loss.startswith(("DROP", f"TRUNCATE {schema.TABLES[0]}")):
        assert not is_called_intact()


def test_p10_a_store_that_is_put_back_works_again(hr):
    run, away = hr.run(), hr.home.with_name("away")
    hr.home.rename(away)
    assert is_refused_as_lost(run)
    away.rename(hr.home)
    assert run.authorize(*READ).allowed and is_called_intact()


def test_p10_a_commit_reaches_the_disk_on_macos_too(hr):
    store = hr.project().store
    with store.write():
        assert store.database.row("PRAGMA fullfsync") == (1,)


def at(hr, offset):
    """A new process, on a machine whose clock is this far out."""
    gate = hr.gate(wait=0)
    gate._backend.project.clock = lambda: time.time() + offset
    return gate


@on_both_stores
@pytest.mark.parametrize("step", [30, 2 * HOUR, YEAR])
def test_p10_setting_the_clock_back_revives_nothing(hr, step):
    hr.edit_policy("lifetime: 30m", "lifetime: 8h")
    hr.extend_policy("approvals: {expires: 20s}\n")
    gate = hr.gate(wait=0)
    brief, run = gate.start("dana", "assistant", lifetime=20), gate.start("dana", "assistant")
    hr.approve(run.authorize(*WRITE).request)
    hr.approve(run.request_exception("old-period", "employee:100").request)
    make_grant(hr.project(), PERSON, "lead", ["same-branch"], "*", time.time() + 20)
    assert all(
        each.allowed for each in (brief.check(*READ), run.check(*WRITE), run.check(*OLD_READ))
    )

    at(hr, step).start("mina", "assistant")  # time passes, and something is recorded
    hr.relate("user:new head org:new")  # the clock is back, and this record is the last
    assert at(hr, 0).attach(brief.token).check(*READ).reason == "run_ended"
    assert brief.authorize(*READ).reason == "run_ended"
    again, lead = at(hr, 0).start("dana", "assistant"), hr.run(agent="lead")
    assert again.authorize(*WRITE).reason == "approval_expired"
    assert again.authorize(*OLD_READ).reason == "needs_approval"
    assert not again.exception_is_open("old-period", "employee:100")
    with pytest.raises(SaysoError, match="no live grant"):
        lead._backend.approve_exception(
            lead._handle, again.request_exception("same-branch", "x").request
        )
    assert len(hr.records("clock_set_back")) == (step > timeline.SMALL_STEP)


@on_both_stores
def test_p10_a_clock_that_was_far_ahead_leaves_a_store_that_works(hr):
    made_then = at(hr, YEAR).start("dana", "assistant")
    run = hr.run(wait=0)
    hr.approve(run.authorize(*WRITE).request)
    assert run.authorize(*WRITE).allowed
    assert hr.gate().attach(made_then.token).authorize(*READ).allowed
    for token in (run.token, made_then.token):  # each still lasts half an hour, and not a year
        assert at(hr, HOUR).attach(token).check(*READ).reason == "run_ended"
    assert verify_record(hr.project()).ok


def test_p10_a_running_process_notices_a_step_that_no_record_shows(hr, monkeypatch):
    run, ticks = hr.run(), time.monotonic
    assert run.authorize(*READ).allowed
    monkeypatch.setattr(time, "monotonic", lambda: ticks() + HOUR)
    assert run.authorize(*READ).reason == "run_ended"


def test_p10_a_child_does_not_escape_same_branch_by_its_name(coding):
    coding.extend_policy("mode: auto\n")
    commit, gate = shell("git commit -m x"), coding.gate(wait=0)
    assert gate.start("dana", "assistant").authorize(*commit).allowed
    child = gate.start("dana", "lead").child("assistant")
    assert child.authorize(*commit).exceptions == ["same-branch"]


def test_p10_only_a_run_s_own_allowed_call_gets_a_result(hr):
    run, other = hr.run(wait=0), hr.run()
    run.finish(run.authorize("evaluation.read", READ[1] | {"employeeId": 200}))
    run.finish(run.authorize(*WRITE))
    run.finish(run.check(*READ))
    run.finish(allowed := other.authorize(*READ))
    assert hr.records("result") == []
    other.finish(allowed)
    assert [record["decision"] for record in hr.records("result")] == [allowed.id]
