"""One Chromium, and one server on each store. Tests keep apart by having users of their own."""

import os
import shutil
from collections import defaultdict

import pytest
from playwright.sync_api import expect, sync_playwright

from sayso.store.people import People
from tests.postgres import shared_server
from tests.server.provider import providing
from tests.server.serving import DEADLINE
from tests.web.team import Team, team_server
from tests.web.visitor import Visitor

expect.set_options(timeout=DEADLINE * 1000)
# Otherwise each page load starts a process, and draws through an emulated GPU.
LIGHTER = ["--process-per-site", "--disable-gpu", "--disable-software-rasterizer"]
# The first two load pages of their own in every window. This list replaces Playwright's.
UNUSED = (
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess,RenderDocument,"
    "PaintHolding,HttpsUpgrades,MediaRouter,DialMediaRouteProvider,OptimizationHints,Translate"
)


@pytest.fixture(scope="package")
def sqlite_server(tmp_path_factory):
    with team_server(tmp_path_factory.mktemp("web"), {}) as started:
        yield started


@pytest.fixture(scope="package")
def provider(tmp_path_factory):
    with providing(tmp_path_factory.mktemp("provider")) as started:
        yield started


@pytest.fixture(scope="package")
def postgres_server(tmp_path_factory, provider):
    """People sign in to it through the provider."""
    database = {"SAYSO_DATABASE_URL": shared_server().new_database()}
    with team_server(tmp_path_factory.mktemp("web"), provider.env | database) as started:
        yield started


@pytest.fixture(params=os.environ.get("SAYSO_TEST_WEB_STORES", "postgres").split(","))
def each_server(request):
    """The other tests use SQLite, so these take it only when it is asked for."""
    return request.getfixturevalue(f"{request.param}_server")


@pytest.fixture
def server(sqlite_server):
    return sqlite_server


@pytest.fixture
def team_class():
    return Team


@pytest.fixture
def team(server, team_class, home, monkeypatch):
    for name, value in server.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("SAYSO_HOME", str(server.workspace.home))
    monkeypatch.chdir(server.workspace.folder)
    team = team_class(server)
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
            args=[*LIGHTER, f"--disable-features={UNUSED}"],
            timeout=DEADLINE * 1000,
        )
        yield browser
        browser.close()


@pytest.fixture(scope="package")
def idle_visitors(chromium):
    """By server. Kept between tests, since opening a browser profile takes about a second."""
    return defaultdict(list)


@pytest.fixture
def visit(chromium, team, idle_visitors):
    """Gives a browser profile with no cookies and a blank virtual authenticator."""
    busy, idle = [], idle_visitors[team.server.url]

    def take():
        busy.append(idle.pop() if idle else Visitor(chromium, team.server.url))
        return busy[-1]

    yield take
    problems = [problem for visitor in busy for problem in visitor.problems]
    for visitor in busy:
        visitor.reset()
    idle.extend(busy)
    assert problems == []


@pytest.fixture
def signed_in(visit, team):
    """Gives a person with the inbox open, and no passkey."""
    return lambda name: visit().resume(name, team.session_cookie, team.session(name))


@pytest.fixture
def dana(signed_in, team):
    return signed_in(team.name("dana"))
