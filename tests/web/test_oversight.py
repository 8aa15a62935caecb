"""Auditors and administrators of published projects: Chromium, PostgreSQL and company sign-on."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from sayso.audit import chain
from sayso.audit.exports import exported_links
from sayso.base.errors import SaysoError
from sayso.server.web import FOR_THE_SIGNED_IN
from sayso.server.web.site import key_of
from tests.server.serving import DEADLINE
from tests.web.company import Company, company_server


@pytest.fixture(scope="module")
def server(tmp_path_factory, provider):
    with company_server(tmp_path_factory.mktemp("company"), provider) as started:
        yield started


@pytest.fixture
def team_class():
    return Company


def open_tab(person, name):
    person.page.get_by_role("navigation", name="This project").get_by_text(name).click()


def test_an_auditor_searches_verifies_and_exports_and_each_look_is_recorded(visit, team, tmp_path):
    mina = team.name("mina")
    team.call_in("hr", mina, "evaluation.read", {"employeeId": 100})
    team.call_in("shop", mina, "evaluation.read", {"employeeId": 777})
    hana = visit().sign_in("hana", "/audit")
    page = hana.page
    expect(page.get_by_text("No record matches")).to_be_visible()
    page.get_by_role("link", name="Everybody").click()
    page.get_by_text("More filters").click()
    page.get_by_label("User").fill(mina)
    hana.press("Filter")
    expect(page.locator(".records code")).to_have_text(["evaluation.read employee:100"])
    page.locator(".records a").click()
    expect(page.get_by_text("Version 1, published by pat")).to_be_visible()

    page.get_by_role("link", name="Projects").click()
    expect(page.locator(".tabs a")).to_have_text(["Record", "Access"])
    hana.press("Verify")
    expect(page.get_by_role("status")).to_contain_text("The record is intact")
    checkpoint = page.locator(".secret").inner_text()
    page.get_by_label("A checkpoint").fill(checkpoint[:-64] + "0" * 64)
    hana.press("Verify")
    expect(page.get_by_role("alert")).to_contain_text("NOT intact")
    with page.expect_download() as download:
        hana.press("Export")
    download.value.save_as(file := tmp_path / "record.jsonl")
    assert chain.verify(exported_links(str(file)), chain.Checkpoint.parse(checkpoint)).ok

    looks = [(each["what"], each.get("query")) for each in team.done_by("hr", "looked", "hana")]
    assert {("record", mina), ("verification", None), ("export", None)} <= {
        (what, query and query.get("user")) for what, query in looks
    }
    assert team.done_by("shop", "looked", "hana") == []


def test_an_access_review_draws_the_paths_in_both_directions(visit, team):
    page = visit().sign_in("hana", team.address("hr", "access")).page
    who = page.get_by_role("form", name="Who may reach this?")
    who.get_by_label("Object").fill("100")
    who.get_by_label("Relation").select_option("evaluation_viewer of employee")
    who.get_by_role("button").click()
    expect(page.locator(".related strong")).to_have_text(["user:joon", "user:mina"])
    expect(page.locator(".related li").first.locator(".edge")).to_have_text(["head", "org"])
    what = page.get_by_role("form", name="What may this person reach?")
    what.get_by_label("Person").fill("joon")
    what.get_by_role("button").click()
    expect(page.locator(".related strong")).to_have_text(["employee:100", "employee:200"])
    reviews = [r["query"] for r in team.done_by("hr", "looked", "hana") if "review" in r["what"]]
    assert [each.get("object") or each["user"] for each in reviews] == ["employee:100", "user:joon"]


def test_the_stop_switch_ends_a_waiting_call_and_holds_until_it_is_lifted(visit, signed_in, team):
    mina = signed_in(team.name("mina"))
    dana = visit().sign_in("dana", team.address("hr", "runs"))
    run = team.gate_of("hr", wait=DEADLINE).start(mina.name, "claude")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(run.authorize, "salary.note", {})
        expect(mina.page.locator(".card")).to_be_visible()
        dana.page.reload()
        expect(dana.page.get_by_text(f"claude for {mina.name}")).to_be_visible()
        dana.page.get_by_label("Name").fill("claude")
        dana.page.get_by_label("Why (optional)").fill("It loops")
        dana.press("Stop")
        assert waiting.result(DEADLINE).reason == "stopped"
    expect(dana.page.get_by_role("status")).to_contain_text("That ended 1 run.")
    with pytest.raises(SaysoError, match="stopped"):
        team.gate_of("hr").start(mina.name, "claude")
    assert team.call_in("shop", mina.name, "evaluation.search", {}, "claude").allowed
    assert dana.post(team.address("hr", "stop"), what="agent", name="").status == 400

    dana.press("Resume")
    expect(dana.page.get_by_text("is stopped")).to_have_count(0)
    assert team.call_in("hr", mina.name, "evaluation.search", {}, "claude").allowed
    assert [each["note"] for each in team.done_by("hr", "stopped", "dana")] == ["It loops"]


def test_an_administrator_makes_rotates_and_revokes_a_key(visit, team):
    dana = visit().sign_in("dana", team.address("hr", "keys"))
    page, run = dana.page, {"user": "mina", "agent": "assistant"}

    def starts_runs(secret):
        return team.server.call("POST /v1/runs", secret, run).is_success

    page.get_by_label("Name").fill("portal")
    dana.press("Make the key")
    expect(page.get_by_role("alert")).to_contain_text("what the key is for")
    page.get_by_label("start runs for users").check()
    dana.press("Make the key")
    first, row = page.locator(".secret").inner_text(), page.locator(".keys li", has_text="portal")
    row.get_by_text("Rotate…").click()
    dana.press("Make a new secret", row)
    expect(page.get_by_text("An old secret")).to_be_visible()
    second = page.locator(".secret").inner_text()
    assert first != second and starts_runs(first) and starts_runs(second)
    row.get_by_text("Revoke…").click()
    dana.press("Revoke portal")
    expect(row).to_have_count(0)
    assert not (starts_runs(first) or starts_runs(second))


def test_an_administrator_reads_a_version_and_goes_back_from_it(visit, team):
    team.publish("shop", "deny:\n  - {operations: [evaluation.search], reason: closed}\n")
    assert not team.call_in("shop", "mina", "evaluation.search", {}).allowed
    sam = visit().sign_in("sam", team.address("shop", "policy"))
    sam.page.get_by_role("link", name="Version 2").click()
    expect(sam.page.locator(".added").last).to_contain_text("reason: closed")
    sam.page.get_by_text("Go back to this…").click()
    sam.press("Go back to version 1")
    expect(sam.page.locator(".rows li").first).to_contain_text("brought back version 1")
    assert team.call_in("shop", "mina", "evaluation.search", {}).allowed


def test_an_administrator_removes_anybody_s_rule_and_grant(visit, signed_in, team):
    mina = signed_in(team.name("mina"))
    mina.answer(team.call_in("hr", mina.name, "salary.note", {}), "Always")
    grant = {"agent": "lead", "kind": "release", "target": "v1/*", "for": "1h"}
    assert mina.post("/grants", project=key_of("hr"), **grant).status == 303
    dana = visit().sign_in("dana", team.address("hr", "rules"))
    dana.page.get_by_role("button", name="Remove the rule").click()
    expect(dana.page.get_by_role("status")).to_contain_text("Removed the rule")
    expect(dana.page.get_by_role("button", name="Undo")).to_have_count(0)
    open_tab(dana, "Grants")
    expect(dana.page.get_by_text(f"Granted by {mina.name}")).to_be_visible()
    dana.page.get_by_role("button", name="Revoke").click()
    expect(dana.page.get_by_text("Revoked")).to_be_visible()
    assert team.done_by("hr", "rule_removed", "dana") and team.done_by(
        "hr", "grant_revoked", "dana"
    )


def test_nobody_sees_a_project_that_is_not_theirs(visit, team):
    sam, stranger = visit().sign_in("sam"), team.client(team.name("joon"))
    for tab in ("", "access", "runs", "keys", "policy", "rules", "grants"):
        assert sam.context.request.get(team.address("shop", tab)).status == 200
        assert sam.context.request.get(team.address("hr", tab)).status == 404
        assert stranger.get(team.address("shop", tab)).status_code == 404
    for address in ("/", "/audit?kind=everything", "/rules", "/grants", "/projects"):
        assert key_of("hr") not in sam.context.request.get(address).text()
        text = stranger.get(address).text
        assert "shop" not in text and key_of("hr") not in text and '"/projects"' not in text
    assert stranger.get("/audit?whose=all").status_code == 403


def test_a_request_for_two_people_shows_who_has_answered(signed_in, team):
    mina, pat, lee = map(signed_in, (team.name("mina"), "pat", "lee"))
    asked = team.call_in("hr", mina.name, "salary.set", {"at": time.time()})
    lee.card(asked)
    pat.press("Say yes (1 of 2)", pat.card(asked))
    expect(pat.card(asked)).to_contain_text("You have said yes")
    assert pat.buttons(asked) == ["Deny"]
    expect(pat.page).to_have_title("Inbox · Sayso")
    for other in (mina, lee):
        expect(other.page.locator(".progress")).to_contain_text("pat has said yes")
    lee.answer(asked, "Say yes (2 of 2)", "Allowed by pat and lee")


def test_an_administrator_s_bad_input_gets_an_answer_and_changes_nothing(team):
    sam = team.client("sam")
    fields = ("checkpoint", "object", "user", "relation", "context", "after", "run", "what", "name")
    fields += ("overlap", "version", "rule", "grant", "q", "for", "users")
    sound = {"relation": "employee#account", "can": "runs"}
    for method, path, _ in FOR_THE_SIGNED_IN:
        if path.startswith("/projects/") and not path.endswith("/export"):
            address = path.format(project=key_of("shop"))
            for value in ("", "-1", "9" * 30, "٣", "\u202e", "[" * 200, "a:b#c"):
                for form in (dict.fromkeys(fields, value), dict.fromkeys(fields, value) | sound):
                    given = {"data" if method == "POST" else "params": form}
                    assert sam.request(method, address, **given).status_code < 500, (path, value)
    assert team.done_by("shop", "stopped", "sam") == []
    assert team.done_by("shop", "key_created", "sam") == []
