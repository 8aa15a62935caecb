"""One server for the tests that leave it as they found it, since starting one takes a second."""

import os

import pytest

from tests.server.serving import serving
from tests.workspace import HR_POLICY, HR_RELATIONSHIPS, Workspace

TEAM_POLICY = HR_POLICY.replace("version: 1\n", "version: 1\nproject: team\nextends: coding\n")


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    """Its folder and state are not those of any test, as on another machine."""
    folder = tmp_path_factory.mktemp("server")
    workspace = Workspace(folder, folder / "state")
    workspace.write("sayso.yaml", TEAM_POLICY)
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("SAYSO_DATABASE_URL", raising=False)
        patch.setenv("SAYSO_HOME", str(workspace.home))
        workspace.relate(*HR_RELATIONSHIPS)
        project = workspace.project()
        workspace.project = lambda: project
        started = serving(workspace, "--max-body", 1, "--allow-host", "gate.internal")
        server = started.__enter__()
    yield server
    started.__exit__(None, None, None)


@pytest.fixture
def server(shared_server, workspace):
    """The test runs in `workspace`, which is the caller's machine."""
    yield shared_server
    assert "Traceback" not in shared_server.log()


@pytest.fixture
def user():
    """Somebody who has no requests or rules from another test."""
    return f"user-{os.urandom(4).hex()}"
