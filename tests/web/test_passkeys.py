"""Enrolling, signing in and approving the high tier, in Chromium."""

import hashlib

import pytest
from playwright.sync_api import expect
from webauthn import base64url_to_bytes, verify_authentication_response

FORCE_PUSH = "git push --force origin feature"


@pytest.fixture
def enrolled(visit, team):
    return lambda name: visit().enrol(name, team.link(name))


@pytest.fixture
def dana(enrolled, team):
    return enrolled(team.name("dana"))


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
    expect(dana.page.get_by_role("alert")).to_contain_text("has been used")


def test_signing_in_takes_a_fresh_answer_from_a_verified_user(dana):
    def credential():
        return dana.sign(dana.post("/sign-in/challenge").json())

    signed = credential()
    assert dana.post("/sign-in", credential=signed).status == 303
    assert "used up" in dana.post("/sign-in", credential=signed).text()
    dana.skip_verification()
    assert "was not verified" in dana.post("/sign-in", credential=credential()).text()


def test_signing_in_waits_for_the_page_s_script(visit):
    visitor = visit()
    script = visitor.hold("/static/passkeys.js")
    with visitor.page.expect_request("**/static/passkeys.js"):
        visitor.page.goto("/sign-in", wait_until="commit")
    visitor.page.wait_for_function("document.querySelector('#sign-in')?.disabled", polling=20)
    script.release()
    expect(visitor.page.get_by_role("button", name="Sign in with a passkey")).to_be_focused()


def test_a_lost_passkey_can_be_removed_but_not_the_last(dana, team):
    dana.change_device()
    dana.enrol(dana.name, team.link(dana.name))
    lost, kept = team.people.passkeys(dana.name)
    dana.page.goto("/account")
    dana.page.get_by_text("Remove…").first.click()
    dana.press("Remove and sign out")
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


def test_the_high_tier_takes_a_passkey_and_keeps_an_assertion_that_verifies(dana, team):
    asked = team.shell(dana.name, FORCE_PUSH)
    assert dana.buttons(asked) == ["Deny", "I\u2019ll run it myself", "Allow once with passkey"]
    left = [each.bounding_box()["x"] for each in dana.card(asked).locator(".answer button").all()]
    assert left == sorted(left)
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


def test_an_assertion_approves_only_its_own_call_and_person(dana, enrolled, team):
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
    joon = enrolled(team.name("joon"))
    assert "somebody else" in refusal(this, joon.sign(challenge(this) | {"allowCredentials": []}))
    dana.skip_verification()
    assert "was not verified" in refusal(this, dana.sign(challenge(this)))
