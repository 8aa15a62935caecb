"""One server and one Chromium for each module. Tests keep apart by having users of their own."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from sayso.store.people import People
from tests.server.serving import DEADLINE, serving
from tests.web.team import POLICY, Team
from tests.web.visitor import Visitor
from tests.workspace import Workspace

expect.set_options(timeout=DEADLINE * 1000)


@pytest.fixture(scope="module")
def server_environment():
    return {}


@pytest.fixture(scope="module")
def server(tmp_path_factory, server_environment):
    root = tmp_path_factory.mktemp("web")
    workspace = Workspace(root / "project", root / "state")
    workspace.write("sayso.yaml", POLICY)
    workspace.git("init", "--quiet", "--initial-branch", "feature")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("SAYSO_")]:
            if not name.startswith("SAYSO_TEST_"):
                patch.delenv(name)
        with serving(workspace, env=server_environment) as started:
            yield started


@pytest.fixture
def team(server, server_environment, home, monkeypatch):
    for name, value in server_environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("SAYSO_HOME", str(server.workspace.home))
    monkeypatch.chdir(server.workspace.folder)
    team = Team(server)
    People(team.store.database).revoke("attempt", "address 127.0.0.1", 0)
    yield team
    team.close()
    assert "Traceback" not in server.log()


@pytest.fixture(scope="module")
def chromium():
    """Not for the session: Playwright's event loop would get in other tests' way."""
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=path, chromium_sandbox=os.geteuid() != 0, timeout=DEADLINE * 1000
        )
        yield browser
        browser.close()


@pytest.fixture
def visit(chromium, team):
    """Opens a browser profile of its own, with a virtual authenticator."""
    opened = []

    def open_browser(**options):
        opened.append(Visitor(chromium, team, **options))
        return opened[-1]

    yield open_browser
    for visitor in opened:
        visitor.close()
    assert [problem for visitor in opened for problem in visitor.problems] == []


@pytest.fixture
def dana(visit, team):
    """Enrolled and signed in, with the inbox open."""
    return visit().enrol(team.name("dana"))
