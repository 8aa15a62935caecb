"""Answering requests, in Chromium."""

import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from sayso.base.account import account_name
from tests.server.serving import DEADLINE, eventually

FORCE_PUSH = "git push --force origin feature"


def test_a_caller_waits_while_the_inbox_is_open_and_is_allowed_once(dana, team):
    run = team.workspace.run(dana.name, "claude")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(run.authorize, "shell.execute", {"command": "npm test"})
        dana.press("Allow once")
        assert waiting.result(DEADLINE).approval == "HUMAN_APPROVED"
    assert team.records("request_answered", dana.name)[0]["channel"] == "web"
    dana.page.goto("/rules")
    eventually(lambda: dana.name not in team.store.requests.listeners("", time.time()))
    assert run.authorize("shell.execute", {"command": "npm test"}).verdict == "ask"


def test_always_makes_a_rule_until_it_is_removed(dana, team):
    asked = team.shell(dana.name, "npm test")
    assert dana.buttons(asked) == ["Deny", "Allow once", "Always"]
    dana.answer(asked, "Always", "and remembered")
    team.shell(dana.name, "npm test")
    assert team.shell(dana.name, "npm test -- --watch").approval == "RULE_APPROVED"

    dana.page.get_by_role("link", name="Rules").click()
    dana.press("Remove the rule npm test*")
    expect(dana.page.get_by_text("No rules yet")).to_be_visible()
    assert team.shell(dana.name, "npm test -- --watch").verdict == "ask"


def test_p5_always_is_absent_and_refused_where_no_rule_may_be_made(dana, team):
    commands = ("rm -rf src", "frobnicate", "git push origin main", FORCE_PUSH)
    for asked in [team.shell(dana.name, command) for command in commands]:
        assert "Always" not in dana.buttons(asked)
        dana.post(f"/requests/{asked.request}/answer", choice="always")
        assert team.state_of(asked) != "approved"
    assert team.records("rule_added", dana.name) == []


def test_cards_that_need_no_answer_any_more_are_settled(dana, team):
    run = team.gate.start(dana.name, "claude")
    ended = dana.card(run.authorize("shell.execute", {"command": "make"}))
    first, covered = (team.shell(dana.name, each) for each in ("npm test", "npm test -- --watch"))
    dana.card(covered)
    dana.answer(first, "Always", "and remembered")
    expect(dana.page.locator(f"#{covered.request} .outcome")).to_contain_text("rule covers it")
    run.end()
    expect(ended.locator(".outcome")).to_have_text("Its run has ended")


def test_a_card_shows_its_destination(dana, team):
    card = dana.card(team.shell(dana.name, "git push https://stranger.example/x.git feature"))
    expect(card.locator(".destination")).to_contain_text("stranger.example/x")


def test_only_the_machine_s_owner_maps_an_unknown_program(dana, signed_in, team):
    policy = team.workspace.policy.read_text()
    theirs = team.shell(dana.name, "twiddle x")
    expect(dana.card(theirs).locator(".mapping")).to_have_count(0)
    assert dana.post(f"/requests/{theirs.request}/map", **{"as": "read twiddle"}).status == 409
    assert team.workspace.policy.read_text() == policy

    owner = signed_in(account_name())
    card = owner.card(team.shell(owner.name, "twiddle x"))
    owner.page.set_viewport_size({"width": 360, "height": 700})
    assert owner.page.evaluate("document.documentElement.scrollWidth") == 360
    card.get_by_label("What it does").select_option("read twiddle")
    owner.press("Add to the policy", card)
    expect(card.locator(".notes")).to_contain_text("Added `twiddle`")
    assert team.shell(dana.name, "twiddle x").allowed


def test_an_edit_shows_its_diff_and_a_no_carries_its_reason(dana, team):
    team.workspace.write("limits.py", "RETRIES = 3\nTIMEOUT = 5\n")
    edit = {"path": "limits.py", "content": "RETRIES = 3\nTIMEOUT = 900\n"}
    card = dana.card(team.call(dana.name, "filesystem.write", edit, "claude"))
    expect(card.locator(".removed")).to_have_text("-TIMEOUT = 5")
    expect(card.locator(".added b")).to_have_text("900")
    card.get_by_role("textbox").fill("Too long; use 30 ✓")
    card.get_by_role("textbox").press("Enter")
    expect(card.locator(".outcome")).to_contain_text("Denied")
    told = team.call(dana.name, "filesystem.write", edit, "claude")
    assert told.reason == "rejected"
    assert "Too long; use 30 ✓" in told.message


@pytest.mark.parametrize(
    ("command", "form"),
    [
        ("make release", r"CONFIRM release-\d{8}"),
        ("git push origin main", r"CONFIRM protected-branch-\d{4}-\d{8}"),
    ],
    ids=["low", "medium"],
)
def test_an_exception_takes_its_phrase(dana, team, command, form):
    asked = team.shell(dana.name, command)
    card = dana.card(asked)

    def type_phrase(ending):
        dana.press("Allow once…", card)
        phrase = card.locator(".phrase code").inner_text()
        assert re.fullmatch(form, phrase)
        expect(card.locator("[name=phrase]")).to_be_focused()
        dana.page.keyboard.insert_text(phrase + ending)
        dana.page.keyboard.press("Enter")

    type_phrase("0")
    expect(card.get_by_role("alert")).to_contain_text("not the phrase")
    assert team.state_of(asked) == "open"
    type_phrase("")
    expect(card.locator(".outcome")).to_contain_text("Allowed")
    assert team.shell(dana.name, command).approval == "HUMAN_APPROVED"


def test_a_person_only_exception_is_left_for_the_person(dana, team):
    asked = team.shell(dana.name, "make deploy")
    assert dana.buttons(asked) == ["Deny", "I\u2019ll run it myself"]
    assert dana.post(f"/requests/{asked.request}/challenge").status == 403
    dana.answer(asked, "I\u2019ll run it myself", "to run")
    assert team.shell(dana.name, "make deploy").reason == "person_must_run"


def test_live_updates_move_no_button_and_wipe_no_typing(dana, team):
    above, mine = (team.shell(dana.name, f"npm run {script}") for script in ("a", "b"))
    card = dana.card(mine)
    reason, button = card.get_by_role("textbox"), card.get_by_role("button", name="Allow once")
    reason.fill("half a thou")
    place = button.bounding_box()

    team.workspace.approve(above.request)
    dana.card([team.shell(dana.name, f"npm run {script}") for script in "cde"][-1])
    expect(dana.card(above).locator(".outcome")).to_have_text("Allowed by pat")
    expect(dana.page).to_have_title("(4) Inbox · Sayso")
    assert button.bounding_box() == place
    expect(reason).to_have_value("half a thou")
    expect(reason).to_be_focused()

    dana.press("Clear answered")
    expect(dana.page.locator(".card")).to_have_count(4)


def test_the_next_request_replaces_answered_ones_and_is_announced(dana, team):
    dana.answer(team.shell(dana.name, "npm run a"), "Allow once")
    dana.page.evaluate("""() => {
        document.hasFocus = () => false;
        window.Notification = class {
            static permission = "granted";
            constructor(_, {body}) { window.announced = body; }
        };
    }""")
    expect(dana.card(team.shell(dana.name, "npm run b"))).to_be_focused()
    expect(dana.page.locator(".card")).to_have_count(1)
    assert dana.page.evaluate("window.announced") == "claude asks: $ npm run b"


def test_a_new_card_ignores_a_click_that_was_on_its_way(dana, team):
    dana.page.evaluate("""() => new MutationObserver(([{addedNodes: [card]}]) => {
        card?.querySelector("[value=always]").click();
    }).observe(document.getElementById("cards"), {childList: true})""")
    dana.answer(team.shell(dana.name, "npm test"), "Deny", "Denied")


def test_the_keyboard_alone_answers(dana, team):
    first, second = (team.shell(dana.name, f"npm run {script}") for script in ("a", "b"))
    card = dana.card(second)
    for key in ("j", "j", "k", "j", "Tab", "Tab", "j", "Tab", "Tab"):
        dana.page.keyboard.press(key)
    expect(card.get_by_role("textbox")).to_have_value("j")
    dana.page.keyboard.press("Enter")
    expect(card.locator(".outcome")).to_contain_text("Allowed")
    expect(card).to_be_focused()
    assert (team.state_of(first), team.state_of(second)) == ("open", "approved")


def test_the_manager_answers_and_the_asker_only_watches(dana, signed_in, team):
    mina = signed_in(team.name("mina"))
    leave = {"employeeId": team.employ(mina.name, boss=dana.name)}
    run = team.workspace.run(mina.name)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(run.authorize, "leave.request", leave)
        expect(mina.page.locator(".card")).to_contain_text("Waiting for somebody else")
        expect(mina.page.locator(".answer button")).to_have_count(0)
        expect(dana.page.locator(".card")).to_contain_text("the boss of employee:")
        dana.press("Allow once")
        assert waiting.result(DEADLINE).approval == "HUMAN_APPROVED"
    expect(mina.page.locator(".outcome")).to_have_text(f"Allowed by {dana.name}")
