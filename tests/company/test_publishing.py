"""A published version decides the next call, and stays there to explain it."""

import json

import pytest

from sayso import Gate
from sayso.base.errors import InputError, RefusedError
from sayso.gate.admin import policies
from sayso.gate.admin.deciding_text import deciding_text
from sayso.gate.admin.keys import find_key
from sayso.gate.analysis.publishing import preview
from sayso.gate.engine import engine
from sayso.gate.engine.engine import Engine
from sayso.gate.home import Home
from sayso.policy.loading import PolicyText, read_policy
from tests.company.company import FROZEN, READ, admin_of, auditor_of, policy_of, text_of
from tests.server.serving import serving
from tests.workspace import PERSON, finish

TESTS = """\
user: dana
agent: assistant
relationships: [{user: "user:dana", relation: account, object: "employee:100"}]
tests:
  - {tool: evaluation.read, args: {employeeId: 100, period: 2026-H1}, expect: allow}
"""


def run_elsewhere(name):
    """In a gate that shares nothing but the store."""
    return Gate(Engine(Home.open().published(name)), wait=0).start("dana", "assistant")


def test_publishing_and_rolling_back_decide_the_next_call_of_that_project_alone(company):
    hr, sales = run_elsewhere("hr"), run_elsewhere("sales")
    assert hr.authorize(*READ).allowed
    policies.publish(company["hr"], admin_of("hr"), text_of("hr", frozen=True))
    assert hr.authorize(*READ).reason == hr.check(*READ).reason == "policy_denied"
    assert sales.authorize(*READ).allowed
    version = policies.roll_back(company["hr"], admin_of("hr"))
    assert (version.number, version.restores, version.author) == (3, 1, "admin-hr")
    assert hr.authorize(*READ).allowed


def test_a_version_published_while_a_call_is_decided_decides_it(company, monkeypatch):
    run, decide = run_elsewhere("hr"), engine.decide

    def publishing_meanwhile(*arguments, **options):
        case = decide(*arguments, **options)
        policies.publish(company["hr"], PERSON, text_of("hr", frozen=True))
        return case

    monkeypatch.setattr(engine, "decide", publishing_meanwhile)
    assert run.authorize(*READ).reason == "policy_denied"
    assert [r["verdict"] for r in company.records("hr", "decision")] == ["deny"]


def test_a_second_rollback_goes_further_back(company):
    for comment in ("# two\n", "# three\n"):
        policies.publish(
            company["hr"], PERSON, PolicyText("/a/sayso.yaml", comment + policy_of("hr"))
        )
    assert [policies.roll_back(company["hr"], PERSON).restores for _ in range(2)] == [2, 1]
    with pytest.raises(RefusedError, match="no earlier version"):
        policies.roll_back(company["hr"], PERSON)
    assert policies.roll_back(company["hr"], PERSON, 3).restores == 3


LOOKUP = "lookups: {employee: {url: 'http://localhost/{id}', token: SAYSO_LOOKUP_%s__STAFF}}\n"
REFUSED = {
    "another's token": (PolicyText("/a/b.yaml", policy_of("hr") + LOOKUP % "SALES"), {}, "_HR__"),
    "a new address": (PolicyText("/a/b.yaml", policy_of("hr") + LOOKUP % "HR"), {}, "localhost"),
    "no path": (PolicyText("", policy_of("hr")), {}, "no usable path"),
    "NUL in a path": (PolicyText("/a\0/b.yaml", policy_of("hr")), {}, "no usable path"),
    "a file under another": (
        PolicyText("/a/b.yaml", policy_of("hr"), None, (("c.yaml", "# 1"), ("./c.yaml", "# 2"))),
        {},
        "same path",
    ),
    "another project's": (text_of("sales"), {}, "for the project sales"),
    "broken": (PolicyText("/a/sayso.yaml", "version: 1\nproject: hr\nmod: x\n"), {}, "mod"),
    "nameless": (PolicyText("/a/sayso.yaml", "version: 1\n"), {}, "must name its project"),
    "a file not sent": (PolicyText("/a/b.yaml", "version: 1\nextends: c.yaml\n"), {}, "not read"),
    "compared with another": (text_of("hr", frozen=True), {"replacing": 7}, "meanwhile"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_refused_changes_nothing(company, name):
    text, options, cause = REFUSED[name]
    with pytest.raises((InputError, RefusedError), match=cause):
        policies.publish(company["hr"], admin_of("hr"), text, **options)
    assert len(policies.history(company["hr"], PERSON)) == 1


def test_a_lookup_may_name_the_project_s_own_token(company):
    text = PolicyText("/a/sayso.yaml", policy_of("hr") + LOOKUP % "HR")
    assert policies.publish(company["hr"], PERSON, text).number == 2
    same_address = PolicyText(text.path, text.text.replace("/{id}", "/v2/{id}"))
    assert policies.publish(company["hr"], admin_of("hr"), same_address).number == 3


def test_no_two_projects_share_the_names_of_their_tokens(company):
    with pytest.raises(InputError, match="called hr already"):
        company.add("HR.")


@pytest.mark.parametrize("words", [("init", "--project", "hr"), ("--project", "hr", "replay")])
def test_a_command_about_files_does_not_ignore_a_named_project(workspace, words):
    done = workspace.sayso(*words)
    assert done.returncode == 2 and "works on policy files" in done.stderr


def test_a_version_holds_every_file_that_it_names(company, workspace):
    workspace.write("base/roles.yaml", 'roles: {all: {members: ["user:*"], permissions: [use]}}\n')
    workspace.write("fga.mod", "schema: '1.2'\ncontents: [core.fga]\n")
    workspace.write(
        "core.fga", "module core\ntype user\ntype table\n  relations\n    define r: [user:*]\n"
    )
    workspace.write("schema.sql", "CREATE TABLE staff (id int);\n")
    workspace.write(
        "sayso.yaml",
        "version: 1\nproject: data\nextends: base/roles.yaml\nmodel_file: fga.mod\n"
        "agents: {assistant: {scope: [use]}}\noperations:\n  query:\n    permission: use\n"
        "    sql: {from: q, dialect: postgres, schema: schema.sql, read: r, write: r}\n",
    )
    text = read_policy(str(workspace.policy))
    policies.publish(company.home.to_publish("data", text.path), PERSON, text)
    for path in text.texts():
        (workspace.folder / path).unlink()
    names = {"sayso.yaml", "base/roles.yaml", "fga.mod", "core.fga", "schema.sql"}
    assert policies.files_of(company["data"], PERSON, 1).keys() == names
    decision = run_elsewhere("data").authorize("query", {"q": "SELECT id FROM staff"})
    assert (decision.reason, decision.targets) == ("not_related", ["table:staff"])


def test_a_preview_shows_a_key_the_counts_and_not_the_calls(company):
    decision = run_elsewhere("hr").authorize(*READ)
    key = find_key(company["hr"], company.key("hr", can=("policy",)))
    found = preview(company["hr"], key, text_of("hr", frozen=True))
    assert [line for line in found.difference if line[0] in "+-"][2:] == [f"+{FROZEN[:-1]}"]
    [change] = found.replay.changes
    assert (change.count, change.after.verdict) == (1, "deny")
    assert change.examples == [{"id": decision.id}]


def test_an_old_call_is_explained_by_the_text_of_its_time(company, workspace):
    policies.publish(company["hr"], PERSON, text_of("hr", frozen=True))
    decision = run_elsewhere("hr").authorize(*READ)
    policies.roll_back(company["hr"], PERSON)
    told = workspace.sayso("why", decision.id, "--project", "hr").stdout
    assert "version 2" in told and FROZEN.strip() in told and "onshore only" not in told
    [record] = company.records("hr", "decision")
    assert deciding_text(company["hr"], auditor_of("hr"), record).version.number == 2
    assert deciding_text(company["hr"], auditor_of("sales"), record) is None


def test_a_person_publishes_first_and_then_ci_does(workspace):
    workspace.write("sayso.yaml", policy_of("hr"))
    workspace.write("policy-tests.yaml", TESTS)
    assert "needs a person" in workspace.sayso("policy", "publish", "sayso.yaml").stderr
    terminal = workspace.terminal("policy", "publish", "sayso.yaml")
    terminal.expect(r"Tests passed: 1\..*Publish it as version 1 of hr")
    terminal.sendline("y")
    assert finish(terminal)[0] == 0
    key = json.loads(workspace.as_person("keys", "add", "ci", "--can", "policy", "--json")[1])[
        "key"
    ]
    with serving(workspace, "--published") as server:
        ci = {"env": {"SAYSO_SERVER": server.address, "SAYSO_KEY": key}}
        workspace.write("sayso.yaml", policy_of("hr", frozen=True))
        failed = workspace.sayso("policy", "publish", "sayso.yaml", **ci)
        assert failed.returncode == 1 and "1 of 1 tests failed" in failed.stderr
        workspace.write("policy-tests.yaml", TESTS.replace("allow", "deny"))
        done = workspace.sayso("policy", "publish", "sayso.yaml", "--note", "audit", **ci)
        assert f"+{FROZEN}" in done.stdout and "Published version 2" in done.stdout
        assert workspace.json("policy", "rollback", **ci)["restores"] == 1
        history = workspace.json("policy", "history", **ci)
    assert [(v["version"], v["note"]) for v in history] == [(3, ""), (2, "audit"), (1, "")]
    assert history[1]["author"] == "key ci"
