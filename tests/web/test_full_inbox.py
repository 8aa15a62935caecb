"""A full inbox, many tabs, a slow network and changing rights, in Chromium, on each store."""

import re

import pytest
from playwright.sync_api import expect

from sayso.gate.admin.relationships import remove_rows
from sayso.relations.relationship import Relationship
from tests.server.serving import eventually
from tests.web.visitor import PHONE

FORCE_PUSH = "git push --force origin feature"


@pytest.fixture
def server(each_server):
    return each_server


def test_forty_requests_are_counted_filtered_sorted_and_denied_together(signed_in, team):
    name = team.name("dana")
    claude, codex = (team.gate.start(name, agent) for agent in ("claude", "codex"))
    theirs = [codex.authorize("shell.execute", {"command": f"make t{n}"}) for n in range(8)]
    for command in [*(f"npm run s{n}" for n in range(30)), FORCE_PUSH, "git push origin main"]:
        claude.authorize("shell.execute", {"command": command})
    dana = signed_in(name)
    page, shown = dana.page, dana.page.locator(".card:visible")
    page.set_viewport_size(PHONE)
    counts = ["All 40", "High 1", "Medium 1", "Low 0", "Plain 38"]
    expect(page.locator(".tiers label")).to_have_text(counts)
    agents = page.get_by_label("Agent", exact=True)
    expect(agents.locator("option")).to_have_text(["All agents (40)", "codex (8)", "claude (32)"])
    assert page.evaluate("document.documentElement.scrollHeight") < 6 * PHONE["height"]
    expect(page.get_by_role("button", name="Allow")).to_have_count(0)

    page.get_by_label("Order").select_option("Gravest first")
    page.reload()
    expect(shown.first).to_contain_text(FORCE_PUSH)
    shown.first.click()
    expect(shown.first.get_by_role("button", name="Deny")).to_be_visible()
    page.get_by_label("Select all shown").check()
    page.get_by_role("radio", name="Plain").check()
    expect(shown).to_have_count(38)
    agents.select_option("codex")
    page.get_by_label("Reason for denying them").fill("Not tonight")
    dana.press("Deny 8 selected")
    expect(page).to_have_title("(32) Inbox · Sayso")
    expect(shown.locator(".brief")).to_have_text([f"Denied by {name}"] * 8)
    assert {team.state_of(each) for each in theirs} == {"rejected"}
    assert "Not tonight" in codex.authorize("shell.execute", {"command": "make t0"}).message


def test_a_deny_holds_though_a_rule_has_come_to_cover_the_call(dana, team):
    denied, other = (team.shell(dana.name, f"npm test{end}") for end in (" -- --update", ""))
    dana.answer(denied, "Deny", "Denied")
    dana.answer(other, "Always")
    assert team.shell(dana.name, "npm test -- --update").reason == "rejected"


def test_a_deny_that_a_new_rule_overtakes_says_that_it_came_too_late(dana, team):
    covered, other = (team.shell(dana.name, f"npm test{end}") for end in (" -- --update", ""))
    card, held = dana.card(covered), dana.hold(f"/requests/{covered.request}/answer")
    dana.press("Deny", card)
    dana.answer(other, "Always")
    held.release()
    expect(card.locator(".late")).to_contain_text("too late, and changed nothing")
    expect(card.locator(".outcome")).to_have_text("Closed: a new rule covers it")


def test_no_answer_is_dropped_in_silence_while_another_is_on_its_way(dana, team):
    slow, quick = (team.shell(dana.name, f"npm run {script}") for script in "ab")
    card, held = dana.card(slow), dana.hold(f"/requests/{slow.request}/answer")
    dana.press("Allow once", card)
    dana.answer(quick, "Deny", "Denied")
    dana.press("Deny", card)
    expect(card.get_by_role("alert")).to_contain_text("this one was not sent")
    held.release()
    expect(card.locator(".outcome")).to_contain_text("Allowed")


def test_seven_tabs_share_one_stream_and_each_can_answer(dana, team):
    tabs = [dana.context.new_page() for _ in range(6)]
    for tab in tabs:
        tab.goto("/")
        expect(tab.locator("#live.on")).to_be_visible()
    dana.page.goto("/rules")  # it held the stream, which another tab now takes
    asked = team.shell(dana.name, "npm test")
    tabs[-1].get_by_role("button", name="Allow once").click()
    for tab in tabs:
        expect(tab.locator(".outcome")).to_contain_text("Allowed")
    assert team.state_of(asked) == "approved"


def test_a_tab_whose_sign_in_ended_while_it_was_cut_off_asks_for_another(dana, team):
    asked = team.shell(dana.name, "npm test")
    dana.page.route(re.compile("/(events|signed-in)$"), lambda route: route.abort())
    with dana.page.expect_request("**/signed-in"):
        dana.page.reload()
    expect(dana.page.locator("#live")).to_contain_text("Not connected")
    dana.card(asked)
    team.people.revoke("session", dana.name, 0)
    dana.page.unroute_all()
    expect(dana.page.get_by_role("heading")).to_have_text("Sign in")


def test_an_approver_who_regains_the_relation_answers_and_the_asker_sees_why(dana, signed_in, team):
    mina = signed_in(team.name("mina"))
    asked = team.call(mina.name, "leave.request", {"employeeId": team.employ(mina.name, dana.name)})
    card, headship = dana.card(asked), f"user:{dana.name} head org:eng-{dana.name}"
    mina.card(asked)
    remove_rows(team.workspace.project(), [Relationship(*headship.split())], "test")
    expect(card.locator(".outcome")).to_have_text("No longer waiting for you")
    team.workspace.relate(headship)
    expect(card.locator(".outcome")).to_have_count(0)
    card.get_by_role("textbox").fill("We release that week")
    dana.answer(asked, "Deny", "Denied")
    expect(mina.page.locator(".outcome q")).to_have_text("We release that week")


def test_a_phrase_tells_of_its_three_minutes_and_of_their_end(dana, team):
    card = dana.card(team.shell(dana.name, "make release"))
    dana.page.evaluate("""() => {
        const later = setTimeout;
        window.setTimeout = (act, ms) => ms === 180_000 ? (window.lapse = act) : later(act, ms);
    }""")
    dana.press("Allow once…", card)
    expect(card.locator(".phrase")).to_contain_text("within 3 minutes")
    dana.page.evaluate("lapse()")
    expect(card.get_by_role("alert")).to_contain_text("time is up")
    expect(card.get_by_role("button", name="Allow once…")).to_be_visible()


def test_an_expired_request_is_reopened_from_its_own_page(dana, team):
    request = team.store.requests.get(team.shell(dana.name, "npm test").request)
    request.expires = request.created
    with team.store.write(request.project):
        team.store.requests.save(request)
    dana.page.goto(f"/requests/{request.id}")
    dana.page.get_by_role("button", name="Reopen").click()
    expect(dana.page.get_by_role("button", name="Allow once")).to_be_visible()
    dana.page.wait_for_load_state()  # the script holds back answers for a moment once it has loaded
    dana.press("Allow once")
    expect(dana.page.locator(".outcome")).to_contain_text("Allowed")
    assert team.shell(dana.name, "npm test").approval == "HUMAN_APPROVED"


def test_the_end_of_a_very_long_file_can_be_read(dana, team):
    text = "".join(f"line {number:05} {'x' * 89}\n" for number in range(2720)) + "the end\n"
    asked = team.call(dana.name, "filesystem.write", {"path": "big", "content": text}, "claude")
    dana.card(asked).get_by_role("link", name="See the whole request").click()
    expect(dana.page.locator(".diff > div").last).to_have_text("+the end")
    expect(dana.page.locator(".diff .added")).to_have_count(2721)


def test_a_link_names_its_person_and_a_passkey_has_a_name_and_a_warning(dana, team):
    page, links = dana.page, []
    for label in ("업무용 노트북", "Phone"):
        dana.change_device()
        page.goto(link := team.link(dana.name))
        expect(page.locator("#holder")).to_have_text(dana.name)
        page.get_by_label("A name for this passkey").fill(label)
        dana.press("Create a passkey")
        expect(page.locator("#live.on")).to_be_visible()
        links.append(link)
    page.goto(links[0])
    expect(page.get_by_role("heading")).to_have_text("This link no longer works")
    expect(page.get_by_role("button")).to_have_count(0)

    page.goto("/account")
    phone = page.get_by_role("listitem").filter(has_text="Phone")
    phone.get_by_text("Rename…").click()
    phone.get_by_label("New name").fill("Old Phone")
    dana.press("Save", phone)
    expect(page.locator(".rows strong")).to_have_text(["업무용 노트북", "Old Phone"])
    phone.get_by_text("Remove…").click()
    expect(phone.get_by_text("signs you out of every browser")).to_be_visible()
    assert len(team.people.passkeys(dana.name)) == 2
    dana.press("Remove and sign out", phone)
    eventually(lambda: [key.label for key in team.people.passkeys(dana.name)] == ["업무용 노트북"])
