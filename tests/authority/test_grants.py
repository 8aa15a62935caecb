"""Grants, leaders and the mode, mostly through the command."""

import json
import subprocess
import time
from datetime import datetime

import pytest

from sayso import SaysoError
from sayso.base.clock import moment, timestamp
from sayso.gate.admin.grants import make_grant, revoke_grant
from tests.workspace import PERSON, SAYSO, shell

PUSH = shell("git push origin HEAD:main")
GRANT = ("grant", "lead", "--exception", "protected-branch", "--target", "main")


@pytest.fixture
def lead(coding):
    return coding.run(agent="lead")


@pytest.fixture
def builder(coding):
    return coding.run(agent="builder")


@pytest.fixture
def grant(coding):
    return make_grant(
        coding.project(), PERSON, "lead", ["protected-branch"], "main", time.time() + 600
    )


def approve_as(run, request):
    return run._backend.approve_exception(run._handle, request)


def test_a_leader_waits_for_a_request_and_approves_it(coding, lead, builder):
    assert coding.as_person(*GRANT, "--for", "2h")[0] == 0
    command = [*SAYSO, "exception", "list", "--wait", "--json", "--run", lead.token]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as waiting:
        request = builder.authorize(*PUSH).request
        assert [each["request"] for each in json.load(waiting.stdout)] == [request]
    assert coding.sayso("exception", "approve", request, "--run", lead.token).returncode == 0
    assert builder.authorize(*PUSH).approval == "GRANT_APPROVED"

    exported = coding.sayso("audit", "export", "--authority").stdout.splitlines()
    made, asked, approved = map(json.loads, exported)
    assert (made["event"], made["grantee"]) == ("grant_created", "lead")
    assert {"scope", "expires", "granted_by"} <= made.keys()
    assert (asked["event"], asked["agent"]) == ("exception_requested", "builder")
    assert (approved["agent"], approved["grant_ref"]) == ("lead", made["grant"])
    assert approved["ts"].endswith("Z")


@pytest.mark.parametrize(
    "command",
    [
        "git push origin HEAD:master",
        "git push origin HEAD:main HEAD:master",
        "git push --force origin HEAD:main",
        "make && git push origin HEAD:main",
        "git push origin HEAD:main > ../log",
        "npm update",
    ],
)
def test_outside_its_scope_the_request_stays_open_for_a_person(
    coding, lead, builder, grant, command
):
    request = builder.authorize(*shell(command)).request
    with pytest.raises(SaysoError, match="escalated to a person"):
        approve_as(lead, request)
    assert builder.authorize(*shell(command)).request == request
    assert coding.records("exception_escalated")


def test_only_a_leader_approves_and_never_for_its_own(coding, lead, builder, grant):
    for asker, approver, cause in (
        (builder, builder, "only a person"),
        (lead, lead, "its own request"),
        (lead.child("helper"), lead, "its own request"),
        (lead, coding.run(agent="lead"), "its own request"),
        (builder, coding.run("mina", "lead"), "no such request"),
    ):
        with pytest.raises(SaysoError, match=cause):
            approve_as(approver, asker.authorize(*PUSH).request)
    assert len(coding.records("exception_refused")) == 5


def test_a_name_does_not_replace_a_runs_identity(coding, builder):
    claimed = coding.sayso("authorize", "x", "--run", builder.token, "--agent", "lead")
    assert (claimed.returncode, "cannot be replaced" in claimed.stderr) == (1, True)
    assert coding.sayso("run", "start", "--user", "dana", "--agent", "Human").returncode == 2


@pytest.mark.parametrize("end", ["revoked", "expired", "demoted"])
def test_an_unspent_approval_ends_with_its_grant(coding, lead, builder, grant, end):
    approve_as(lead, builder.authorize(*PUSH).request)
    if end == "revoked":
        revoke_grant(coding.project(), grant.id, "pat")
    elif end == "expired":
        builder._backend.project.clock = lambda: grant.expires
    else:
        kind = "{tier: medium, effects: [protected-branch], irreversible: true}"
        coding.extend_policy(f"exceptions: {{protected-branch: {kind}}}\n")
    assert builder.authorize(*PUSH).verdict == "ask"


def test_the_table_and_revoking(coding, grant):
    header, _, row = coding.sayso("grants", "--markdown").stdout.splitlines()
    assert header == "| Grantee | Scope | Expires | Granted By | Granted At |"
    assert row.startswith(f"| lead | protected-branch on main | {timestamp(grant.expires)} | pat |")
    assert coding.sayso("grants", "revoke", grant.id).returncode == 0
    assert coding.json("grants") == []
    assert coding.json("grants", "--all")[0]["state"] == "revoked"


@pytest.mark.parametrize(
    ("expiry", "words"),
    [
        ((), "needs one expiry"),
        (("--until", "2020-01-01"), "in the past"),
        (("--for", "30d"), "at most 1d"),
        (("--until", "teatime"), "is not a time"),
    ],
)
def test_a_bad_expiry_is_refused(coding, expiry, words):
    status, shown = coding.as_person(*GRANT, *expiry)
    assert (status, words in shown) == (2, True)


@pytest.fixture
def zone(monkeypatch):
    yield lambda name: (monkeypatch.setenv("TZ", name), time.tzset())
    monkeypatch.undo()
    time.tzset()


@pytest.mark.parametrize(
    ("name", "now", "expected"),
    [
        ("Asia/Seoul", "2027-03-01T23:30Z", "2027-03-02T09:00Z"),
        ("America/New_York", "2027-03-14T05:30Z", "2027-03-14T22:00Z"),
        ("America/New_York", "2027-11-07T04:30Z", "2027-11-07T23:00Z"),
    ],
)
def test_until_is_on_the_persons_own_clock(zone, name, now, expected):
    zone(name)
    found = moment("18:00", datetime.fromisoformat(now).timestamp())
    assert found == datetime.fromisoformat(expected).timestamp()


@pytest.mark.parametrize("text", ["2027-03-14T02:30", "2027-11-07T01:30"])
def test_a_time_that_daylight_saving_skips_or_repeats(zone, text):
    zone("America/New_York")
    with pytest.raises(SaysoError, match="daylight-saving"):
        moment(text, 0)


def test_a_persons_mode_binds_at_once_is_recorded_and_is_capped(coding, builder):
    coding.extend_policy("max_mode: accept-edits\n")
    assert coding.as_person("mode", "auto")[0] == 1
    assert coding.as_person("mode", "read-only")[0] == 0
    assert builder.authorize(*shell("make")).reason == "mode_denied"
    shown = {"mode": "read-only", "set_by": "person", "project": str(coding.folder)}
    assert coding.json("mode") == shown
    assert [each["mode"] for each in coding.records("mode_changed")] == ["read-only"]


def test_launch_gives_a_command_its_own_run(coding):
    inner = [*SAYSO, "authorize", "shell.execute", "--args", '{"command": "ls"}']
    assert coding.as_person("launch", "--agent", "builder", "--", *inner)[0] == 0
    events = [(each["event"], each["agent"]) for each in coding.records()]
    assert events == [(e, "builder") for e in ("run_started", "decision", "run_ended")]


def test_a_capped_mode_says_so(coding):
    assert coding.as_person("mode", "auto")[0] == 0
    coding.extend_policy("max_mode: ask\n")
    assert coding.sayso("mode").stdout.startswith("ask (auto, capped by `max_mode`")
