"""`sayso report`."""

import time

import pytest
from click.testing import CliRunner

from sayso.approval.approver import Answer
from sayso.approval.requests import Person
from sayso.base.errors import InputError, RefusedError
from sayso.cli.main import sayso
from sayso.gate.analysis.report.summing import report_of
from sayso.gate.home import Home
from tests.approval.overnight import asked_earlier
from tests.sandbox.conftest import confining, project  # noqa: F401
from tests.server.serving import eventually
from tests.workspace import CODING_POLICY, PERSON, Workspace, shell, write_file


def reports(person=PERSON, **wanted):
    return report_of(Home.open(), person, **wanted).projects


def texts(entries):
    return [(each.text, each.count) for each in entries]


def test_a_night_is_summed_up(coding):
    coding.extend_policy("mode: auto\ndeny:\n  - {paths: [private/], reason: hands off}\n")
    expired = asked_earlier(coding).request
    run = coding.run()
    run.authorize(*write_file("a.py"))
    run.finish(run.authorize(*write_file("failed.py")), "disk full")
    for command in ("ls", "touch b.py", "curl https://example.com/a", *["cat private/x"] * 2):
        run.authorize(*shell(command))
    waiting = run.authorize(*shell("git push --force origin main")).request
    coding.approve(run.authorize(*shell("rm README.md")).request, Answer.no("keep it"))

    [found] = reports()
    assert [(f.name, f.source) for f in found.files] == [("a.py", "tool"), ("b.py", "command")]
    assert texts(found.destinations) == [("example.com", 1)]
    assert texts(found.unconfined) == [("$ curl https://example.com/a", 1), ("$ touch b.py", 1)]
    assert (found.allowed, found.unconfined_reads) == (5, 1)
    assert texts(found.refused) == [("$ rm README.md", 1), ("$ cat private/x", 2)]
    assert [each.detail for each in found.refused] == ["pat said no: keep it", "hands off"]
    assert [(each.state, each.answer) for each in found.blocked] == [
        ("waiting", f"sayso approve {waiting}"),
        ("expired", f"sayso approve {expired}"),
    ]
    printed = coding.sayso("report").stdout
    assert all(text in printed for text in (expired, "a.py", "example.com", "hands off"))
    assert [each.request for each in reports(since=time.time() - 3600)[0].blocked] == [waiting]


def test_a_call_is_blocked_until_it_has_run(coding):
    asked_earlier(coding)
    run, call = coding.run(), shell("rm -rf src")
    request = run.authorize(*call).request
    assert [(each.request, each.state) for each in reports()[0].blocked] == [(request, "waiting")]
    coding.approve(request)
    assert [each.state for each in reports()[0].blocked] == ["approved"]
    run.authorize(*call)
    assert (reports()[0].blocked, reports()[0].files[0].change) == ([], "deleted")


def test_a_confined_command_is_told_by_what_it_really_changed(confining, project):  # noqa: F811
    project.write("tidy.py", "import os\nos.remove('README.md')\nopen('made.txt', 'w').close()\n")
    with project.gate() as gate, gate.start("mina", "coder") as run:
        done = run.execute("sed -i s/absent/x/ src/app.py; python3 tidy.py")
        eventually(lambda: reports()[0].files[0].source == "snapshot")
    project.write("later.txt", "by the person")
    undo = f"sayso undo {done.decision.id}"
    assert [(each.name, each.change, each.undo) for each in reports()[0].files] == [
        ("README.md", "deleted", undo),
        ("made.txt", "added", undo),
    ]
    assert reports()[0].unconfined == []


def test_it_spans_projects_and_shows_a_person_only_their_own(coding, tmp_path):
    other = Workspace(tmp_path / "other", coding.home)
    other.write("sayso.yaml", CODING_POLICY)
    coding.run("mina").authorize(*shell("rm -rf mine"))
    theirs = other.run("joon")
    theirs.authorize(*shell("rm -rf theirs"))
    assert len(reports()) == 2
    mina = Person("mina", "web")
    for wanted in ({}, {"user": "joon"}):
        assert [b.summary for p in reports(mina, **wanted) for b in p.blocked] == ["$ rm -rf mine"]
    with pytest.raises(RefusedError, match="no run"):
        reports(mina, run=theirs.id)


def test_a_run_includes_those_below_it_and_no_other(coding):
    lead = coding.run(agent="lead")
    lead.child("helper").authorize(*shell("rm -rf below"))
    coding.run().authorize(*shell("rm -rf beside"))
    [found] = reports(run=lead.id)
    assert [each.summary for each in found.blocked] == ["$ rm -rf below"]
    assert texts(found.runs) == [(lead.id, 1)]


def test_a_span_that_runs_backwards_is_refused(coding):
    with pytest.raises(InputError, match="ends before it begins"):
        reports(since=time.time() + 60)


def test_the_run_of_one_command_is_listed_and_the_doctor_s_probe_is_not(coding):
    assert coding.run().authorize(*shell("sayso doctor")).verdict == "deny"
    call = ["shell.execute", "--args", '{"command": "ls"}', "--user", "mina", "--agent", "coder"]
    CliRunner().invoke(sayso, ["authorize", *call])
    [found] = reports()
    assert (found.refused, [each.detail for each in found.runs]) == ([], ["coder for mina"])
    assert reports(run=found.runs[0].text) == [found]
