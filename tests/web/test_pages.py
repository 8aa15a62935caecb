"""Grants, the audit, and text or pages that mean harm, in Chromium."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from sayso.cli.person import account_name
from sayso.server.web.site import key_of
from tests.hooks.support import InProcess, trust
from tests.server.serving import DEADLINE
from tests.workspace import CODING_POLICY, Workspace

HOSTILE = "<img src=x onerror=alert(1)>\u202e\x1b\u200b"
SPELT_OUT = r"<img src=x onerror=alert(1)>\u202e\x1b\u200b"


@pytest.fixture
def other_site(tmp_path):
    """Serves `tmp_path` on the same host, to which a browser also sends the session's cookie."""
    files = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), files) as site:
        threading.Thread(target=site.serve_forever).start()
        yield f"http://localhost:{site.server_port}/"
        site.shutdown()


def test_a_grant_lets_the_leader_approve_until_it_is_revoked(dana, team):
    page, worker = dana.page, team.gate.start(dana.name, "claude")
    page.get_by_role("link", name="Grants").click()
    expect(page.get_by_label("force-push")).to_have_count(0)
    page.get_by_label("Target").fill("feature/*")
    page.get_by_label("cross-domain").check()
    page.get_by_label("Lasts").fill("soon")
    dana.press("Make the grant")
    expect(page.get_by_role("alert")).to_contain_text("is not a duration")
    page.get_by_label("Lasts").fill("1h")
    dana.press("Make the grant")
    revoke = page.get_by_role("button", name="Revoke")
    expect(revoke).to_be_visible()

    request = worker.request_exception("cross-domain", "feature/a").request
    team.approve_as_leader(dana.name, request)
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
    expect(page.locator(".chart li", has=page.locator("rect"))).to_have_text(
        ["The mode 1 17%", "A rule 3 50%", "Asked 1 17%", "Refused 1 17%"]
    )
    page.get_by_label("Show").select_option("Allowed")
    page.get_by_text("More filters").click()
    page.get_by_label("Agent").fill("assistant")
    dana.press("Filter")
    expect(page.locator(".records li")).to_have_count(1)
    page.locator(".records a").click()
    steps = "Operation Input Permission Delegation Target Denials Mode Approval"
    expect(page.locator(".steps .passed > strong")).to_have_text(steps.split())
    nodes = [dana.name, f"eng-{dana.name}", f"web-{dana.name}", str(employee)]
    expect(page.locator(".chain .node bdi")).to_have_text(nodes)
    expect(page.locator(".chain .edge")).to_have_text(["head", "parent", "org"])


def test_markup_and_hidden_characters_stay_visible_text_even_on_a_phone(signed_in, team):
    person = signed_in(team.name("<b>dana</b>"))
    person.page.set_viewport_size({"width": 360, "height": 700})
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


def test_a_page_on_another_port_can_neither_post_nor_frame(dana, team, other_site, tmp_path):
    asked = team.shell(dana.name, "npm test")
    address = f"{team.server.url}/requests/{asked.request}"
    (tmp_path / "index.html").write_text(
        f'<iframe src="{address}"></iframe><form method="post" action="{address}/answer">'
        '<button name="choice" value="once">Win</button></form>'
    )
    page = dana.context.new_page()
    page.goto(other_site)
    assert "npm test" not in page.frames[1].content()
    with page.expect_response(f"{address}/answer") as reply:
        page.get_by_role("button").click()
    assert (reply.value.status, team.state_of(asked)) == (403, "open")


def test_a_laptop_s_inbox_answers_the_hooks_of_any_project(signed_in, team, tmp_path, monkeypatch):
    me, other = signed_in(account_name()), Workspace(tmp_path / "other", team.workspace.home)
    other.write("sayso.yaml", CODING_POLICY)
    trust(other)
    monkeypatch.setenv("HOME", str(tmp_path))
    codex = InProcess("codex", other)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(codex.shell, "npm test")
        me.press("Always")
        assert waiting.result(DEADLINE).runs
    assert codex.shell("npm test -- -u").runs
    assert team.shell(me.name, "npm test").verdict == "ask"

    me.page.goto("/audit")
    me.page.get_by_label("Project").select_option(key_of(str(other.folder)))
    me.press("Filter")
    latest = me.page.locator(".records li").first
    expect(latest).to_contain_text(re.compile("npm test -- -u.*approved by a rule", re.DOTALL))
