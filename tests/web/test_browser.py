"""The inbox as a person uses it, in Chromium."""

import hashlib
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect
from webauthn import base64url_to_bytes, verify_authentication_response

from tests.server.serving import DEADLINE, eventually
from tests.workspace import CODING_POLICY, Workspace

FORCE_PUSH = "git push --force origin feature"
HOSTILE = "<img src=x onerror=alert(1)>\u202e\x1b\u200b"
SPELT_OUT = r"<img src=x onerror=alert(1)>\u202e\x1b\u200b"


def test_a_link_enrols_once_and_the_passkey_signs_in(visit, team):
    name = team.name("dana")
    code, output = team.workspace.as_person("enrol", name)
    link = output.split()[0]
    assert code == 0
    dana = visit().enrol(name, link)
    waiting = team.shell(name, "npm test")
    dana.page.get_by_role("link", name=name).click()
    dana.press("Sign out")

    dana.page.goto(f"/requests/{waiting.request}")
    dana.press("Sign in with a passkey")
    expect(dana.card(waiting)).to_contain_text("npm test")
    assert [each["method"] for each in team.records("signed_in", name)] == ["link", "passkey"]

    dana.page.goto(link)
    dana.press("Create a passkey")
    expect(dana.page.get_by_role("alert")).to_contain_text("has been used")


def test_signing_in_takes_a_fresh_answer_from_a_verified_user(dana):
    def credential():
        return dana.sign(dana.post("/sign-in/challenge").json())

    signed = credential()
    assert dana.post("/sign-in", credential=signed).status == 303
    assert "used up" in dana.post("/sign-in", credential=signed).text()
    dana.skip_verification()
    assert "was not verified" in dana.post("/sign-in", credential=credential()).text()


def test_a_lost_passkey_can_be_removed_but_not_the_last(dana, team):
    dana.change_device()
    dana.enrol(dana.name)
    lost, kept = team.people.passkeys(dana.name)
    dana.page.goto("/account")
    dana.page.get_by_role("button", name="Remove").first.click()
    dana.press("Sign in with a passkey")
    expect(dana.page.get_by_role("heading", name="Account")).to_be_visible()
    assert [each["passkey"] for each in team.records("passkey_removed", dana.name)] == [lost.id]
    assert dana.post("/account/remove-passkey", passkey=kept.id).status == 403
    assert [each.id for each in team.people.passkeys(dana.name)] == [kept.id]


def test_removing_a_person_closes_their_open_inbox(dana, team):
    listed = {each["name"]: each for each in team.workspace.json("people")}
    assert listed[dana.name] == {"name": dana.name, "passkeys": 1, "sessions": 1, "links": 0}
    assert team.workspace.as_person("people", "remove", dana.name)[0] == 0
    dana.press("Sign in with a passkey")
    expect(dana.page.get_by_role("alert")).to_contain_text("not enrolled here")


def test_a_caller_waits_while_the_inbox_is_open_and_is_allowed_once(dana, team):
    run = team.workspace.run(dana.name, "claude")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(run.authorize, "shell.execute", {"command": "npm test"})
        dana.press("Allow once")
        assert waiting.result(DEADLINE).approval == "HUMAN_APPROVED"
    assert team.records("request_answered", dana.name)[0]["channel"] == "web"
    dana.page.goto("/rules")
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


def test_the_high_tier_takes_a_passkey_and_keeps_an_assertion_that_verifies(dana, team):
    asked = team.shell(dana.name, FORCE_PUSH)
    assert dana.buttons(asked) == ["Deny", "I\u2019ll run it myself", "Allow once with passkey"]
    dana.answer(asked, "Allow once with passkey", "with a passkey")
    assert team.shell(dana.name, FORCE_PUSH).approval == "HUMAN_APPROVED"
    assert team.shell(dana.name, FORCE_PUSH).verdict == "ask"

    kept = team.records("exception_approved", dana.name)[0]["assertion"]
    binding = team.store.requests.get(asked.request).binding
    signed = f"sayso-approval-1\n{asked.request}\n{binding}\n{kept['salt']}"
    enrolled = team.records("passkey_enrolled", dana.name)[0]["public_key"]
    assert kept["binding"] == binding
    assert verify_authentication_response(
        credential=kept["credential"],
        expected_challenge=hashlib.sha256(signed.encode()).digest(),
        expected_rp_id="localhost",
        expected_origin=team.server.url,
        credential_public_key=base64url_to_bytes(enrolled),
        credential_current_sign_count=0,
    ).user_verified


def test_an_assertion_approves_only_its_own_call_and_person(dana, visit, team):
    this, other = (team.shell(dana.name, f"git push --force origin {to}") for to in "ab")

    def challenge(asked):
        return dana.post(f"/requests/{asked.request}/challenge").json()

    def refusal(asked, credential):
        reply = dana.post(
            f"/requests/{asked.request}/answer", choice="passkey", credential=credential
        )
        assert team.state_of(asked) == "open"
        return reply.text()

    for_other = dana.sign(challenge(other))
    assert "does not verify" in refusal(this, for_other)
    assert "used up" in refusal(other, for_other)
    assert "used up" in refusal(this, dana.sign(dana.post("/sign-in/challenge").json()))
    joon = visit().enrol(team.name("joon"))
    assert "somebody else" in refusal(this, joon.sign(challenge(this) | {"allowCredentials": []}))
    dana.skip_verification()
    assert "was not verified" in refusal(this, dana.sign(challenge(this)))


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


def test_a_new_card_ignores_a_click_that_was_on_its_way(dana, team):
    dana.page.evaluate("""() => new MutationObserver(([{addedNodes: [card]}]) => {
        card.querySelector("[value=always]").click();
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


def test_a_grant_lets_the_leader_approve_until_it_is_revoked(dana, team):
    page, worker = dana.page, team.gate.start(dana.name, "claude")
    token = team.workspace.as_person("run", "start", "--user", dana.name, "--agent", "lead")[1]
    leader = team.gate.attach(re.search(r"sayso_\S+", token)[0])
    page.get_by_role("link", name="Grants").click()
    expect(page.get_by_label("force-push")).to_have_count(0)
    page.get_by_label("Target").fill("feature/*")
    page.get_by_label("cross-domain").check()
    page.get_by_label("Lasts").fill("soon")
    dana.press("Make the grant")
    expect(page.get_by_role("alert")).to_contain_text("is not a duration")
    page.get_by_label("Lasts").fill("2h")
    dana.press("Make the grant")
    revoke = page.get_by_role("button", name="Revoke")
    expect(revoke).to_be_visible()

    leader.approve_exception(worker.request_exception("cross-domain", "feature/a").request)
    assert worker.exception_is_open("cross-domain", "feature/a")
    revoke.click()
    expect(page.get_by_text("Revoked")).to_be_visible()
    assert not worker.exception_is_open("cross-domain", "feature/a")


def test_the_audit_filters_charts_and_draws_the_relation_path(dana, team):
    page, employee = dana.page, team.employ(team.name("mina"), boss=dana.name)
    for who in (employee, 1):
        team.call(dana.name, "evaluation.read", {"employeeId": who, "period": "2026-H1"})
    dana.answer(team.shell(dana.name, "npm test"), "Always")
    for _ in range(3):
        team.shell(dana.name, "npm test")

    page.get_by_role("link", name="Audit").click()
    bars = "The mode: 1. A rule: 3. A person: 0. A grant: 0. Host's dialog: 0. Refused: 1."
    expect(page.locator(".chart svg")).to_have_accessible_name(bars)
    page.get_by_label("Show").select_option("Allowed")
    page.get_by_label("Agent").fill("assistant")
    dana.press("Filter")
    expect(page.locator(".records li")).to_have_count(1)
    page.locator(".records a").click()
    expect(page.locator(".steps li.passed")).to_have_count(9)
    nodes = [dana.name, f"eng-{dana.name}", f"web-{dana.name}", str(employee)]
    expect(page.locator(".chain .node bdi")).to_have_text(nodes)
    expect(page.locator(".chain .edge")).to_have_text(["head", "parent", "org"])


def test_the_manager_answers_and_the_asker_only_watches(dana, visit, team):
    mina = visit().enrol(team.name("mina"))
    leave = {"employeeId": team.employ(mina.name, boss=dana.name)}
    run = team.workspace.run(mina.name)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(run.authorize, "leave.request", leave, wait=DEADLINE)
        expect(mina.page.locator(".card")).to_contain_text("Waiting for somebody else")
        expect(mina.page.locator(".card button")).to_have_count(0)
        expect(dana.page.locator(".card")).to_contain_text("the boss of employee:")
        dana.press("Allow once")
        assert waiting.result(DEADLINE).approval == "HUMAN_APPROVED"
    expect(mina.page.locator(".outcome")).to_have_text(f"Allowed by {dana.name}")


def test_markup_and_hidden_characters_stay_visible_text_even_on_a_phone(visit, team):
    person = visit(viewport={"width": 360, "height": 700}).enrol(team.name("<b>dana</b>"))
    page, run = person.page, team.gate.start(person.name, "<i>claude</i>")
    asks = [
        run.authorize("shell.execute", {"command": f"npm test -- '{HOSTILE}' {'x' * 300}"}),
        run.authorize("filesystem.write", {"path": HOSTILE, "content": HOSTILE}),
        run.request_exception("cross-domain", HOSTILE, HOSTILE),
    ]

    def check_page():
        expect(page.locator("main")).to_contain_text(SPELT_OUT)
        expect(page.locator("main img, main i, .me b")).to_have_count(0)
        assert not set(page.content()) & set("\u202e\x1b\u200b")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    for asked in asks:
        expect(person.card(asked)).to_contain_text(SPELT_OUT)
    expect(page.locator(".me")).to_have_text(person.name)
    check_page()
    person.answer(asks[1], "Always")
    for address in ("/", "/rules", "/audit"):
        page.goto(address)
        check_page()
    page.locator(".records a", has_text="npm test").click()
    check_page()


def test_a_page_on_another_port_can_neither_post_nor_frame(dana, team):
    asked, elsewhere = (
        team.shell(dana.name, "npm test"),
        f"http://localhost:{team.server.port + 1}/",
    )
    address = f"{team.server.url}/requests/{asked.request}"
    html = (
        f'<iframe src="{address}"></iframe><form method="post" action="{address}/answer">'
        '<button name="choice" value="once">Win</button></form>'
    )
    page = dana.context.new_page()
    page.route(elsewhere, lambda route: route.fulfill(content_type="text/html", body=html))
    page.goto(elsewhere)
    assert "npm test" not in page.frames[1].content()
    with page.expect_response(f"{address}/answer") as reply:
        page.get_by_role("button").click()
    assert (reply.value.status, team.state_of(asked)) == (403, "open")


def test_one_inbox_serves_every_project_on_a_laptop(dana, team, tmp_path):
    other = Workspace(tmp_path / "other", team.workspace.home)
    other.write("sayso.yaml", CODING_POLICY)
    run = other.gate(wait=0).start(dana.name, "claude", cwd=other.folder)
    dana.answer(run.authorize("shell.execute", {"command": "npm test"}), "Always")
    later = run.authorize("shell.execute", {"command": "npm test -- -u"})
    assert later.approval == "RULE_APPROVED"
    assert team.shell(dana.name, "npm test").verdict == "ask"

    dana.page.goto("/audit")
    dana.page.get_by_label("Project").select_option(str(other.folder))
    dana.press("Filter")
    expect(dana.page.locator(".records li").first).to_contain_text("npm test -- -u")
    eventually(lambda: dana.name not in team.store.requests.listeners(str(other.folder), 0))
