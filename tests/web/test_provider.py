"""Signing in through a real OpenID Connect provider, in Chromium, with PostgreSQL behind."""

from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect


@pytest.fixture
def server(postgres_server):
    return postgres_server


def test_a_group_from_the_provider_makes_an_approver(visit, team):
    asked = team.call(team.name("mina"), "salary.export", {})
    address = f"/requests/{asked.request}"
    dana, hana = visit().sign_in("dana", address), visit().sign_in("hana", address)
    expect(dana.page.get_by_role("heading")).to_have_text("Not found")
    hana.answer(asked, "Allow once", "Allowed by hana")
    assert team.call(team.name("mina"), "salary.export", {}).approval == "HUMAN_APPROVED"


def test_a_person_can_switch_accounts_while_signed_in_or_after_signing_out(visit, team):
    person = visit().sign_in("dana", "/account")
    person.page.get_by_role("link", name="Switch account").click()
    person.log_in("hana")
    person.page.get_by_role("link", name="hana").click()
    person.press("Sign out")
    person.page.get_by_role("link", name="Use another account").click()
    person.log_in("dana")
    expect(person.page.locator(".me")).to_have_text("dana")


def test_a_passkey_needs_a_fresh_sign_in_and_approves_but_signs_nobody_in(visit, team):
    dana = visit().sign_in("dana", "/account")
    dana.page.get_by_role("link", name="Add a passkey").click()
    dana.log_in("dana")
    dana.press("Create a passkey")
    expect(dana.page.get_by_text("Remove…")).to_be_visible()

    dana.page.goto("/")
    asked = team.shell("dana", "git push --force origin feature")
    dana.answer(asked, "Allow once with passkey", "with a passkey")
    assert "through the company" in dana.post("/sign-in/challenge").text()


def test_a_provider_that_skips_the_fresh_sign_in_gives_no_passkey(visit, team):
    hana = visit().sign_in("hana")
    onward = hana.context.request.get("/sign-in/provider?enrol=1", max_redirects=0)
    address = onward.headers["location"]
    assert "&prompt=login&max_age=0" in address
    hana.page.goto(address.replace("&prompt=login&max_age=0", ""))
    expect(hana.page.get_by_role("alert")).to_contain_text("did not have you sign in again")
    assert team.people.held("link", 0, "hana") == []


def test_a_sign_in_begun_in_another_browser_signs_nobody_in(visit, team):
    address = team.client().get("/sign-in/provider").headers["location"]
    dana = visit()
    dana.page.goto(address)
    dana.log_in("dana")
    expect(dana.page.get_by_role("alert")).to_contain_text("began in another browser")
    assert dana.context.request.get("/rules").status == 401


@pytest.mark.parametrize(
    ("sent", "told"),
    [({"error": "<access_denied>"}, "&lt;access_denied&gt;"), ({"code": "made-up"}, "refused")],
)
def test_a_failed_sign_in_says_why_and_cannot_be_tried_again(team, sent, told):
    client = team.client()
    query = parse_qs(urlsplit(client.get("/sign-in/provider").headers["location"]).query)
    for expected in (told, "start again"):
        reply = client.get("/sign-in/callback", params={"state": query["state"][0], **sent})
        assert reply.status_code == 403
        assert expected in reply.text
