"""One Chromium, and a server for each module. Tests keep apart by having users of their own."""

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
# Otherwise each page load starts a process, and draws through an emulated GPU.
LIGHTER = ["--process-per-site", "--disable-gpu", "--disable-software-rasterizer"]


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


@pytest.fixture(scope="package")
def chromium():
    """Not for the session: Playwright's event loop would get in other tests' way."""
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=path,
            args=LIGHTER,
            chromium_sandbox=os.geteuid() != 0,
            timeout=DEADLINE * 1000,
        )
        yield browser
        browser.close()


@pytest.fixture(scope="module")
def idle_visitors():
    """Kept between tests, since opening a browser profile takes about a second."""
    idle = []
    yield idle
    for visitor in idle:
        visitor.context.close()


@pytest.fixture
def visit(chromium, team, idle_visitors):
    """Gives a browser profile with no cookies and a blank virtual authenticator."""
    busy = []

    def take():
        busy.append(idle_visitors.pop() if idle_visitors else Visitor(chromium, team.server.url))
        return busy[-1]

    yield take
    problems = [problem for visitor in busy for problem in visitor.problems]
    for visitor in busy:
        visitor.reset()
    idle_visitors.extend(busy)
    assert problems == []


@pytest.fixture
def enrolled(visit, team):
    """Gives a person who is signed in, with the inbox open."""
    return lambda name: visit().enrol(name, team.link(name))


@pytest.fixture
def dana(enrolled, team):
    return enrolled(team.name("dana"))
