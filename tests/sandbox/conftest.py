import os
import tempfile

import pytest

from sayso.sandbox.probe import unavailable
from tests.sandbox.scene import POLICY, PYTHON, forget_temp_files


@pytest.fixture(scope="session")
def confining():
    with tempfile.TemporaryDirectory() as state:
        if (why := unavailable(state)) and not os.environ.get("CI"):
            pytest.skip(why)
        assert why is None


@pytest.fixture
def project(coding, tmp_path, monkeypatch):
    """In `accept-edits` with the sandbox on, and with a scratch HOME."""
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", f"{os.path.dirname(PYTHON)}:{os.environ['PATH']}")
    coding.write("sayso.yaml", POLICY)
    coding.write(".gitignore", ".env\nignored/\n")
    coding.git("add", "-A")
    coding.git("commit", "-qm", "Start")
    coding.write(".env", "TOKEN=top-secret\n")
    return coding


@pytest.fixture
def run(confining, project):
    with project.gate() as gate, gate.start("mina", "coder") as run:
        yield run


@pytest.fixture
def temp_name():
    """For what a test makes in /tmp itself."""
    name = f"sayso-test-{os.urandom(6).hex()}"
    yield f"/tmp/{name}"
    forget_temp_files(name)
