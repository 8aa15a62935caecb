"""The report, in a real browser."""

from playwright.sync_api import expect

from sayso.approval.approver import Answer
from tests.workspace import shell


def test_a_person_sees_their_own_night_and_answers_what_expired(team, visit):
    mina, joon = team.name("mina"), team.name("joon")
    command = "rm -rf '<img src=x>'"
    asked = team.shell(mina, command)
    team.workspace.approve(asked.request, Answer("no", timed_out=True))
    theirs = team.gate.start(joon, "claude")
    theirs.authorize(*shell("rm -rf theirs"))
    visitor = visit().resume(mina, team.session_cookie, team.session(mina))
    page = visitor.page
    page.get_by_role("link", name="Report").click()
    expect(page.get_by_role("region", name="Still blocked").locator(".action")).to_have_text(
        [f"$ {command}"]
    )
    assert team.client(mina).get(f"/report?run={theirs.id}").status_code == 404
    assert team.client(joon).post(f"/requests/{asked.request}/reopen").status_code == 404
    visitor.press("Reopen")
    page.wait_for_url(f"**/requests/{asked.request}")  # until its script has guarded the buttons
    visitor.answer(asked, "Allow once")
    assert team.shell(mina, command).allowed
    page.goto("/report")
    expect(page.get_by_role("region", name="Ran unconfined")).to_contain_text(command)
    expect(page.get_by_role("region", name="Still blocked")).to_have_count(0)
