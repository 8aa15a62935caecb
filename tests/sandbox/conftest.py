import os
import tempfile

import pytest

from sayso import Answer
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
def script(project, run):
    """Runs shell text as the project's own script, so that the gate cannot see into it."""

    def script(text, after="", **options):
        project.write("task.pl", f"exec 'bash', '-c', <<'END';\n{text}\nEND\n")
        return run.execute(f"perl task.pl {after}", **options)

    return script


@pytest.fixture
def approving(confining, project):
    class Person:
        def decide(self, request):
            return Answer.confirm(request.phrase) if request.phrase else Answer.once()

    with project.gate(approver=Person()) as gate, gate.start("mina", "coder") as run:
        yield run


@pytest.fixture
def temp_name():
    """For what a test makes in /tmp itself."""
    name = f"sayso-test-{os.urandom(6).hex()}"
    yield f"/tmp/{name}"
    forget_temp_files(name)
