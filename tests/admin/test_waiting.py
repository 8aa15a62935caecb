"""What an inbox lists, and what it closes without an answer."""

import pytest
from msgspec.structs import replace

from sayso.approval.approver import Answer
from sayso.approval.requests import Person
from sayso.base.account import account_name
from sayso.base.errors import InputError, RefusedError
from sayso.gate.admin import rules
from sayso.gate.admin.sign_ins import SignIns
from sayso.gate.approvals.listeners import attending, is_attended
from sayso.gate.approvals.mapping import map_choices, map_for
from sayso.gate.approvals.settling import withdraw
from sayso.gate.approvals.waiting import WaitingList, mark_awaited
from sayso.gate.home import Home
from sayso.gate.library.adapters import RunAdapter
from tests.store.conftest import database_url, engine, on_postgres  # noqa: F401
from tests.workspace import PERSON, Workspace, shell, write_file

DANA = Person("dana", "web")


def listed(person=PERSON):
    return [each.id for each in WaitingList(Home.open()).answerable(person)]


def add_rule(workspace, match, **more):
    draft = {"operation": "shell.execute", "match": match, **more}
    return rules.add_rules(workspace.project(), [draft], PERSON, "test")


def test_a_page_reads_nobody_else_s_requests(engine, hr, monkeypatch):  # noqa: F811
    hr.edit_policy("redact: [comment]", "approvers: {relation: boss}")
    hr.relate("user:sam head org:sales", "user:hana account employee:200")
    hr.relate("user:hana account employee:100")
    run, project = hr.run("hana"), hr.project()
    danas, sams = (run.authorize("evaluation.write", {"employeeId": n}).request for n in (100, 200))
    other = project.store.requests.get(sams)
    with project.store.write():
        for n in range(200):
            approvers = other.approvers if n % 2 else []
            copy = replace(other, id=f"req-{n}", binding=str(n), user=f"u{n}", approvers=approvers)
            project.store.requests.save(copy)
    home, database = Home.of(project), project.store.database
    waiting, read, rows = WaitingList(home), [], database.rows
    assert len(waiting.ids(Person("sam", "web"))) == 101
    waiting.ids(DANA)

    def counted(*query):
        read.extend(found := rows(*query))
        return found

    with attending(home, DANA):
        monkeypatch.setattr(database, "rows", counted)
        assert waiting.ids(DANA) == [danas]
        assert is_attended(project, RunAdapter(run).handle.run)
    assert 0 < len(read) < 20

    hr.relate("user:dana head org:sales")
    assert len(waiting.ids(DANA)) == 102, "a new relationship counts at once"


def test_a_waiting_call_comes_first_and_an_ended_run_s_goes(engine, coding):  # noqa: F811
    run, project = coding.run(), coding.project()
    child = run.child()
    stale, of_child = run.authorize(*shell("make a")), child.authorize(*shell("make b"))
    live = run.authorize(*shell("make c"))
    assert not run.wait(live.request, 0.01)
    assert listed() == [live.request, stale.request, of_child.request]
    child.end()
    assert listed() == listed(DANA) == [live.request, stale.request]
    assert run.authorize(*shell("make b")).request in listed(), "another run has asked again"
    mark_awaited(project, live.request)
    run.end()
    assert listed() == [live.request]
    coding.approve(stale.request)
    assert coding.run().authorize(*shell("make a")).allowed, "it can still be answered by its id"


def test_a_request_is_dropped_when_its_dialog_is_over(coding):
    run, project = coding.run(), coding.project()
    asked = run.authorize(*shell("make")).request
    assert [withdraw(project, asked), withdraw(project, asked), listed()] == [True, False, []]
    assert [each["cause"] for each in coding.records("request_closed")] == ["dialog"]
    assert run.authorize(*shell("make")).verdict == "ask"
    rules.add_rules_of(Home.of(project), project.store.requests.get(asked), PERSON, {})
    assert (listed(), run.authorize(*shell("make")).approval) == ([], "RULE_APPROVED")


def test_always_settles_just_the_requests_that_its_rule_covers(coding):
    run = coding.run()
    first, covered = (run.authorize(*shell(c)) for c in ("npm test", "npm test -- --watch"))
    left = [run.authorize(*shell(c)) for c in ("npm test && rm -rf src", "npm test; make")]
    left += [coding.run("joon").authorize(*shell("npm test")), run.authorize(*write_file("npm"))]
    coding.approve(first.request, Answer.always())
    assert listed() == [each.request for each in left]
    with pytest.raises(RefusedError, match="a new rule covers it"):
        coding.approve(covered.request, Answer.no())


def test_a_wider_rule_settles_only_within_its_reach(coding):
    run = coding.run()
    run.authorize(*shell("git commit -m one | cat"))
    run.authorize(*shell("make test"))
    beyond = run.authorize(*shell("git commit --no-verify -m two"))
    add_rule(coding, "git commit*")
    add_rule(coding, "make *")
    assert listed() == [beyond.request]


@pytest.mark.parametrize("reply", ["once", "no"])
def test_an_application_s_no_still_counts_after_a_rule_has_come(coding, reply):
    def approver(_request):
        add_rule(coding, "make")
        return reply

    decision = coding.run(approver=approver).authorize(*shell("make"))
    assert decision.reason == ("allowed" if reply == "once" else "rejected")


def test_a_command_rule_can_be_for_all_of_one_s_projects(coding, tmp_path):
    other = Workspace(tmp_path / "other", coding.home)
    other.write("sayso.yaml", coding.policy.read_text())

    def there(command, user="pat"):
        return other.gate().start(user, "assistant", cwd=other.folder).authorize(*shell(command))

    add_rule(coding, "npm test*", all_projects=True)
    (narrow,) = add_rule(coding, "make")
    assert there("npm test").approval == "RULE_APPROVED"
    assert there("make").verdict == "ask"
    rules.widen_rule(Home.open(), narrow.id, PERSON)
    assert (listed(), there("make").approval) == ([], "RULE_APPROVED")
    assert [there(each, "joon").verdict for each in ("npm test", "make")] == ["ask", "ask"]
    with pytest.raises(InputError, match="only a command rule"):
        add_rule(coding, f"{coding.folder}/a", operation="filesystem.write", all_projects=True)


@pytest.mark.parametrize("call", [shell("frobnicate x"), ("frobnicate", {})])
def test_mapping_decides_the_waiting_call_afresh(coding, call):
    def approver(shown):
        asked.append(shown)
        if len(asked) == 1:
            home = Home.open()
            map_for(home, PERSON, home.store.requests.get(shown.id), "frobnicate", "execute")
        return "once"

    asked = []
    coding.edit_policy("agents:\n", 'agents:\n  bot: {scope: ["*"], lifetime: 1h}\n')
    assert coding.run(agent="bot", approver=approver).authorize(*call).allowed
    assert [each.risk for each in asked] == ["unknown", "execute"]


def test_one_choice_maps_a_whole_server(coding):
    run, home = coding.run(), Home.open()
    tools = ("mcp__github__get_me", "mcp__github__list_issues", "mcp__other__get_me")
    first, _, other = (run.authorize(tool, {}).request for tool in tools)
    request = home.store.requests.get(first)
    choice = map_choices(home, PERSON, request)[0]
    assert (choice.name, choice.meaning) == ("mcp__github__*", "github")
    map_for(home, PERSON, request, choice.name, choice.meaning)
    assert listed() == [other]
    assert run.check(tools[0], {}).risk == "read"


@pytest.mark.parametrize(
    ("address", "own_account", "tool", "may"),
    [
        ("http://localhost:8600", True, "frob", True),
        ("http://localhost:8600", False, "frob", False),
        ("https://sayso.example.com", True, "frob", False),
        ("http://localhost:8600", True, "fr*", False),
    ],
)
def test_a_browser_maps_only_on_one_s_own_machine(coding, address, own_account, tool, may):
    person, project = Person(account_name() if own_account else "dana", "web"), coding.project()
    SignIns(project, address).publish_address()
    request = project.store.requests.get(coding.run(person.name).authorize(tool, {}).request)
    home = Home.of(project)
    assert bool(map_choices(home, person, request)) is may
    with pytest.raises(RefusedError, match="cannot be mapped"):
        map_for(home, person, request, "other" if may else tool, "read")
