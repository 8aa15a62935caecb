"""Fixtures for every test: a private state folder, projects, and the command."""

import gc
import os

import pytest

from sayso.cli.person import AGENT_VARIABLES
from tests.workspace import CODING_POLICY, HR_POLICY, HR_RELATIONSHIPS, Workspace


def pytest_collection_finish():
    gc.freeze()  # or each full collection goes over every library that some test has imported


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the real state folder, or the agent that may be running the tests."""
    for name in [*AGENT_VARIABLES, *(name for name in os.environ if name.startswith("SAYSO_"))]:
        if not name.startswith("SAYSO_TEST_"):
            monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("SAYSO_HOME", str(tmp_path / "state"))
    return tmp_path / "state"


@pytest.fixture
def workspace(tmp_path, home, monkeypatch):
    """An empty project folder, which is also the working directory."""
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return Workspace(folder, home)


@pytest.fixture
def hr(workspace):
    """dana heads eng, above web; employee 100 is mina, in web; 200 is joon, in sales."""
    workspace.write("sayso.yaml", HR_POLICY)
    workspace.relate(*HR_RELATIONSHIPS)
    return workspace


@pytest.fixture
def coding(workspace):
    """A git repository on the branch `feature`, under the coding preset."""
    workspace.write("sayso.yaml", CODING_POLICY)
    workspace.write("README.md", "# App\n")
    workspace.write("src/app.py", "print('hello')\n")
    workspace.git("init", "--quiet", "--initial-branch", "feature")
    return workspace
