import os

import pytest

from sayso.hosts.hooks import residents
from sayso.hosts.hooks.hosts import HOSTS
from tests.hooks.support import InProcess, trust


@pytest.fixture(autouse=True)
def user_home(tmp_path, home, monkeypatch):
    """Nobody's real settings are seen, and no resident process outlives its test."""
    for name in [name for name in os.environ if name.startswith(("CLAUDE", "CODEX", "GEMINI"))]:
        monkeypatch.delenv(name)
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    folders = os.environ["PATH"].split(os.pathsep)
    hostless = [f for f in folders if not any(os.path.exists(f"{f}/{name}") for name in HOSTS)]
    monkeypatch.setenv("PATH", os.pathsep.join([*hostless, os.defpath]))
    monkeypatch.setenv("SAYSO_RESIDENT_IDLE", "20")  # for one that is still starting at the end
    yield tmp_path / "home"
    residents.stop(str(home))


@pytest.fixture
def trusted(coding):
    trust(coding)
    return coding


@pytest.fixture
def claude(trusted):
    return InProcess("claude", trusted)


@pytest.fixture
def codex(trusted):
    return InProcess("codex", trusted)


@pytest.fixture
def gemini(trusted):
    return InProcess("gemini", trusted)


@pytest.fixture(params=HOSTS)
def host(request, trusted):
    return InProcess(request.param, trusted)
