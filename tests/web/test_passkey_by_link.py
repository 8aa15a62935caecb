"""The way to a passkey where the provider, like Google, cannot have somebody sign in again."""

import pytest
from playwright.sync_api import expect


@pytest.fixture
def server(postgres_server):
    return postgres_server


def test_an_administrators_link_gives_a_passkey_but_no_session(visit, team):
    before = len(team.people.passkeys("hana"))
    hana = visit()
    hana.page.goto(team.link("hana"))
    hana.press("Create a passkey")
    expect(hana.page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert len(team.people.passkeys("hana")) == before + 1

    hana.sign_in("hana")
    asked = team.shell("hana", "git push --force origin feature")
    hana.answer(asked, "Allow once with passkey", "with a passkey")
