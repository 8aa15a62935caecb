"""The audit, rules and grants after a day's work, in Chromium, on each store."""

import re
import time
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from sayso.approval.requests import Person
from sayso.audit.statistics import statistics_of
from sayso.gate.admin.grants import grants_of
from sayso.gate.admin.records import Filter, RecordReader
from sayso.gate.admin.rules import add_rules
from sayso.gate.approvals.host_dialog import record_host_approval
from sayso.server.web.site import key_of
from tests.web.visitor import PHONE, ZONE
from tests.workspace import PERSON, Workspace


@pytest.fixture
def server(each_server):
    return each_server


@pytest.fixture
def sibling(team, tmp_path):
    """Makes another project in the same store, under a long path."""

    def make(name):
        other = Workspace(tmp_path / ("a-long-folder-" * 4) / name, team.workspace.home)
        other.write("sayso.yaml", "version: 1\nextends: coding\n")
        return other

    return make


def search(person, **fields):
    person.page.goto("/audit")
    person.page.get_by_text("More filters").click()
    for name, text in fields.items():
        person.page.locator(f"[name={name}]").fill(text)
    with person.page.expect_navigation():
        person.press("Filter")
    return person.page.locator(".records code")


def test_the_audit_is_searched_by_command_path_approver_and_local_time(dana, team):
    team.shell(dana.name, "ls docs")
    write = ("filesystem.write", {"path": "src/보고서.py", "content": ""}, "claude")
    dana.answer(team.call(dana.name, *write), "Allow once")
    team.call(dana.name, *write)
    expect(search(dana, q="LS doc")).to_have_text(["$ ls docs"])
    expect(search(dana, q="src/보고서")).to_have_count(2)
    expect(search(dana, by=dana.name)).to_have_text([re.compile("src/보고서.py")])

    now = datetime.now(ZoneInfo(ZONE))
    before, after = (f"{now + timedelta(minutes=n):%Y-%m-%dT%H:%M}" for n in (-30, 30))
    expect(search(dana, **{"from": before, "to": after})).to_have_count(3)
    expect(dana.page.get_by_label(f"From ({ZONE})")).to_have_value(before)
    for outside in ({"from": after}, {"to": before}):
        expect(search(dana, **outside)).to_have_count(0)


def test_pages_turn_both_ways_through_all_projects_and_keep_the_filters(dana, team, sibling):
    with sibling("other").gate(wait=0) as gate:
        runs = [team.gate.start(dana.name, "claude"), gate.start(dana.name, "claude")]
        for number in range(112):
            word = "noise" if number % 20 == 0 else "wanted"
            runs[number % 3 == 0].authorize("shell.execute", {"command": f"echo {word} {number}"})
            time.sleep(0.001)  # only the millisecond orders records of different projects
    wanted = [f"$ echo wanted {number}" for number in range(111, 0, -1) if number % 20]
    lines = search(dana, q="wanted")
    expect(lines).to_have_text(wanted[:50])
    for link, start in [("Older", 50), ("Older", 100), ("Newer", 50), ("Newer", 0)]:
        dana.page.get_by_role("link", name=link).click()
        expect(lines).to_have_text(wanted[start : start + 50])
    expect(dana.page.get_by_role("link", name="Newer")).to_have_count(0)


def test_the_chart_agrees_with_stats_and_leads_to_calls_that_say_how_they_ended(dana, team):
    dana.answer(team.shell(dana.name, "npm run a"), "Deny", "Denied")
    for command in ("npm run a", "npm run b", "ls", "pwd"):
        team.shell(dana.name, command)
    dana.page.goto("/audit")
    decisions = statistics_of(team.records("decision", dana.name)).decisions
    expect(dana.page.locator("figcaption")).to_contain_text(f"{decisions} decisions")
    bars = dana.page.locator(".chart a", has=dana.page.locator("rect"))
    expect(bars).to_have_text(["The mode 2 40%", "Asked 2 40%", "Refused 1 20%"])
    bars.first.click()
    expect(dana.page.locator(".records code")).to_have_text(["$ pwd", "$ ls"])
    bars.nth(1).click()
    expect(dana.page.locator(".ending")).to_have_text(["Still waiting", f"Denied by {dana.name}"])

    with team.store.write():  # as the store does after a month
        team.store.database.run("DELETE FROM requests WHERE user_name = ?", (dana.name,))
    dana.page.reload()
    expect(dana.page.locator(".ending")).to_have_text([f"Denied by {dana.name}"])


@pytest.mark.parametrize("length", [300, 3000, 20_000])
def test_no_heading_hides_the_end_of_a_command(dana, team, length):
    team.shell(dana.name, f"echo {'x' * length} && rm -rf src")
    dana.page.goto("/audit")
    expect(dana.page.locator(".records code")).to_have_text(re.compile("rm -rf src$"))
    dana.page.locator(".records a").click()
    expect(dana.page.locator("h2.action")).to_have_text(re.compile("rm -rf src$"))


def test_a_person_named_like_a_host_sees_none_of_its_approvals(signed_in, team):
    mina, project = team.name("mina"), team.workspace.project()
    run = team.gate.start(mina, "claude")
    asked = run.authorize("shell.execute", {"command": "npm run private"})
    state = project.store.runs.by_id(project.name, run.id)
    allowed = record_host_approval(project, state, asked.id, "claude")
    address = f"/audit/{key_of(project.name)}/{allowed}"
    assert "npm run private" in team.client(mina).get(address).text
    # The index names the host, as in every record that an earlier release wrote.
    assert project.store.records.latest(project.name, Filter(mentions="claude"))[0]["id"] == allowed

    claude = signed_in("claude")
    assert claude.page.goto(address).status == 404
    claude.page.goto("/audit?kind=everything&q=private")
    expect(claude.page.get_by_text("No record matches")).to_be_visible()
    assert RecordReader(project, PERSON).verify().ok


def test_a_grant_is_made_once_for_each_pattern_and_counts_its_uses(dana, team):
    page, project = dana.page, team.workspace.project()
    page.goto("/grants")
    expect(page.get_by_role("heading", name="New grant in project")).to_be_visible()
    page.get_by_label("Lasts (at most 1h30m)").fill("1h")
    page.get_by_label("Targets").fill("feature/*, fix/*")
    page.get_by_label("cross-domain").check()
    page.get_by_role("button", name="Make the grant").dblclick()
    expect(page.locator(".rows .rule")).to_have_count(2)
    form = {"project": key_of(project.name), "agent": "lead", "kind": "cross-domain"}
    dana.post("/grants", target="fix/*", **form, **{"for": "1h"})
    assert len(grants_of(project, Person(dana.name, "web"))) == 2

    worker = team.gate.start(dana.name, "claude")
    team.approve_as_leader(dana.name, worker.request_exception("cross-domain", "fix/a").request)
    page.reload()
    expect(page.get_by_role("listitem").filter(has_text="fix/*")).to_contain_text("Used once")
    expect(page.get_by_role("listitem").filter(has_text="feature/*")).to_contain_text("Not used")

    dana.post("/grants", target="fix/*", **form, **{"for": "90m"})
    page.reload()
    page.get_by_role("button", name="Revoke the grant of cross-domain on fix/*").first.click()
    expect(page.get_by_text("Revoked")).to_have_count(2)
    assert not worker.exception_is_open("cross-domain", "fix/a")


def test_rules_are_grouped_searched_flagged_and_can_be_put_back(dana, team, sibling):
    page, me = dana.page, Person(dana.name, "web")
    one, two = sibling("shop-api"), sibling("shop-web")
    matches = [(one, "npm test*"), (one, "pytest*"), (two, "make docs*"), (two, "npm run build*")]
    for workspace, match in matches:
        draft = {"operation": "shell.execute", "match": match, "user": dana.name}
        draft |= {"expires": "2020-01-01T00:00:00Z"} if match == "pytest*" else {}
        add_rules(workspace.project(), [draft], me, "test")
    one.policy.unlink()  # it has the starting policy, as most on a laptop do
    two.extend_policy('exceptions:\n  docs: {tier: low, commands: ["make docs*"]}\n')
    page.set_viewport_size(PHONE)
    page.goto("/rules")
    expect(page.locator("h2 strong")).to_have_text(["shop-api", "shop-web"])
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    flags = ["Expired.", re.compile("Ignored: it is the exception docs")]
    expect(page.locator(".flag")).to_have_text(flags)

    page.get_by_role("searchbox").fill("BUILD")
    dana.press("Search")
    expect(page.locator(".action")).to_have_text(["npm run build*"])
    dana.press("Remove the rule npm run build*")
    expect(page.get_by_role("status")).to_have_text("Removed the rule npm run build*")
    with two.gate(wait=0) as gate:
        call = ("shell.execute", {"command": "npm run build"})
        assert gate.start(dana.name, "claude").check(*call).verdict == "ask"
        dana.press("Undo")
        expect(page.locator(".action")).to_have_count(4)
        assert gate.start(dana.name, "claude").check(*call).approval == "RULE_APPROVED"
    assert dana.post("/rules/undo").status == 404
