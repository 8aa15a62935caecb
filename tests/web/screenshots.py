"""Pictures of every page, wide and narrow, light and dark, with those that the docs use.

SCREENSHOTS=/tmp/pages .venv/bin/pytest tests/web/screenshots.py
"""

import os
from itertools import product
from pathlib import Path

import pytest

from sayso.server.web.site import key_of
from tests.web.company import Company, company_server
from tests.web.visitor import PHONE, WIDE

RENAME_FOLDER = """() => {
    for (const each of document.querySelectorAll("code, dd:not(:has(*))")) {
        each.textContent = each.textContent.replace(/^\\/\\S*\\/project/, "/home/dana/shop");
    }
}"""


def shoot(person, name, address=None):
    page, folder = person.page, Path(os.environ["SCREENSHOTS"])
    if address:
        page.goto(address)
    page.wait_for_function("() => !document.querySelector('[aria-disabled], #live:not(.on)')")
    page.evaluate(RENAME_FOLDER)
    for (shape, size), scheme in product([("wide", WIDE), ("narrow", PHONE)], ["light", "dark"]):
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=scheme)
        page.screenshot(path=folder / f"{name}-{shape}-{scheme}.png", full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), name
    page.set_viewport_size(WIDE)


def test_a_person_s_pages(visit, team):
    team.workspace.write("limits.py", "RETRIES = 3\nTIMEOUT = 5  # 초\n")
    edit = {"path": "limits.py", "content": "RETRIES = 3\nTIMEOUT = 30  # 초\n"}
    dana = visit()
    shoot(dana, "sign-in", "/sign-in")
    dana.page.goto(link := team.link("dana"))
    dana.page.get_by_label("A name for this passkey").fill("업무용 노트북")
    shoot(dana, "enrol")
    dana.enrol("dana", link)
    team.call("dana", "filesystem.write", edit, "claude")
    team.shell("dana", "git push origin main")
    team.shell("dana", "git push --force origin feature")
    shoot(dana, "inbox", "/")

    dana.answer(team.shell("dana", "npm test"), "Always")
    for command in ("npm test", "npm test -- -u", "cat 보고서.md", "make docs", "rm -rf build/x y"):
        team.shell("dana", command, "codex")
    dana.page.goto("/?order=gravest")
    dana.page.locator(".pick").last.check()
    shoot(dana, "full-inbox")
    grant = {"agent": "lead", "kind": "cross-domain", "target": "feature/*, 기능/*", "for": "1h"}
    project = key_of(str(team.workspace.folder))
    dana.post("/grants", project=project, **grant)
    team.workspace.relate("user:dana head org:eng", "org:eng parent org:web")
    team.workspace.relate("org:web org employee:100")
    read = team.call("dana", "evaluation.read", {"employeeId": 100, "period": "2026-H1"})
    shoot(dana, "decision", f"/audit/{project}/{read.id}")
    shoot(dana, "audit", "/audit?user=dana")
    for name in ("report", "rules", "grants", "account"):
        shoot(dana, name, f"/{name}")


class TestOversight:
    @pytest.fixture
    def server(self, tmp_path, provider):
        with company_server(tmp_path, provider) as started:
            yield started

    @pytest.fixture
    def team_class(self):
        return Company

    def test_pages(self, visit, team):
        for user in ("mina", "김민준", "joon"):
            team.call_in("hr", user, "evaluation.read", {"employeeId": 100})
        team.publish("hr", "deny:\n  - {operations: [evaluation.search], reason: 점검 중}\n")
        asked = team.call_in("hr", "dana", "salary.set", {"employee": 100, "amount": 72_000})
        dana = visit().sign_in("dana")
        shoot(dana, "two-people", f"/requests/{asked.request}")
        dana.post(team.address("hr", "stop"), what="agent", name="claude", note="It loops")
        review = "access?object=100&relation=employee%23evaluation_viewer"
        for tab in ("", review, "runs", "keys", "policy?version=2", "rules"):
            shoot(dana, f"project-{tab.partition('?')[0]}", team.address("hr", tab))
        shoot(dana, "whole-record", "/audit?whose=all&kind=everything")
