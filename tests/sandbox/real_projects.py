"""Real projects pass their own checks confined, in `accept-edits`, unasked after the install.

They install from the package registries, so `make test-hosts` runs them, and `make test` does not.
"""

import json
import os
from pathlib import Path

import pytest

from sayso import Answer

RUSTUP = os.environ.get("RUSTUP_HOME") or str(Path.home() / ".rustup")


@pytest.fixture
def agent(confining, project, monkeypatch):
    """Runs a command, which must succeed confined, and be a question only if `asked`."""
    questions = []

    class Person:
        def decide(self, request):
            questions.append(request)
            return Answer.once()

    def agent(command, *, asked=False, level="offline"):
        done = run.execute(command, timeout=600)
        assert done.returncode == 0, done.stdout + done.stderr
        assert (bool(questions), done.decision.sandbox) == (asked, level), questions
        questions.clear()
        return done.stdout + done.stderr

    monkeypatch.setenv("RUSTUP_HOME", RUSTUP)
    monkeypatch.delenv("CARGO_HOME", raising=False)
    project.write(".gitignore", ".env\nignored\n.venv\nnode_modules\ndist\ntarget\n__pycache__\n")
    project.git("config", "user.name", "Mina")
    project.git("config", "user.email", "mina@example.com")
    with project.gate(approver=Person()) as gate, gate.start("mina", "coder") as run:
        yield agent
    # No tool's cache reached the person's home folder.
    assert [path for path in Path.home().rglob("*") if not path.is_dir()] == []


PYTHON_TESTS = """\
import http.server
import multiprocessing
import threading
import urllib.request


def test_a_server_of_its_own(tmp_path, monkeypatch):
    (tmp_path / "page").write_text("hello")
    monkeypatch.chdir(tmp_path)
    server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
    threading.Thread(target=server.handle_request).start()
    assert urllib.request.urlopen(f"http://localhost:{server.server_port}/page").read() == b"hello"


def test_a_pool():
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        assert pool.map(abs, [-1, -2]) == [1, 2]
"""
PRE_COMMIT = """\
repos:
  - repo: local
    hooks:
      - {id: ruff, name: ruff, entry: .venv/bin/ruff check, language: system, types: [python]}
"""


def test_python_with_pytest_ruff_and_a_pre_commit_hook(project, agent):
    project.write("test_app.py", PYTHON_TESTS)
    project.write(".pre-commit-config.yaml", PRE_COMMIT)
    agent("python3 -m venv .venv")
    agent(".venv/bin/pip install pytest pytest-xdist ruff pre-commit", asked=True, level="online")
    assert "2 passed" in agent(". .venv/bin/activate && pytest -n 2")
    agent(".venv/bin/ruff format . && .venv/bin/ruff check .")
    hook = "#!/bin/sh\nexec .venv/bin/pre-commit run\n"
    project.write(".git/hooks/pre-commit", hook).chmod(0o755)
    project.remember("git add*", "git commit*")
    assert "Passed" in agent("git add -A && git commit -m 'Add tests'")


def test_python_with_uv(project, agent, monkeypatch):
    project.write(
        "pyproject.toml", '[project]\nname = "app"\nversion = "1"\ndependencies = ["pytest"]\n'
    )
    project.write("test_app.py", PYTHON_TESTS)
    agent("python3 -m venv ignored/tools")
    agent("SAYSO_SANDBOX=online ignored/tools/bin/pip install uv", asked=True, level="online")
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{project.folder}/ignored/tools/bin")
    agent("uv sync", asked=True, level="online")
    assert "2 passed" in agent("uv run pytest test_app.py")


def test_node_with_a_test_runner_and_a_dev_server(project, agent):
    scripts = {"dev": "vite --port 5199", "build": "vite build", "test": "vitest run"}
    tools = {"vite": "5.4.11", "vitest": "2.1.8"}
    package = {"type": "module", "scripts": scripts, "devDependencies": tools}
    project.write("package.json", json.dumps(package))
    project.write("index.html", '<h1>Served</h1><script type="module" src="/main.js"></script>')
    project.write("main.js", "export const two = 2\n")
    test = "import {two} from './main.js'\ntest('two', () => expect(two).toBe(2))\n"
    project.write("main.test.js", f"import {{test, expect}} from 'vitest'\n{test}")
    agent("npm install", asked=True, level="online")
    assert "1 passed" in agent("NO_COLOR=1 npm test")
    agent("npm run build")
    agent("npm run dev > dev.log 2>&1 &")
    assert "Served" in agent(
        "curl -s --retry 60 --retry-delay 1 --retry-connrefused localhost:5199"
    )
    assert "restart" not in (project.folder / "dev.log").read_text()
    agent("pkill -f 'vite --port 5199'")


def test_rust_with_a_build_script(project, agent):
    project.write("Cargo.toml", '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n')
    project.write("build.rs", 'fn main() { assert!(std::fs::read(".env").is_err()) }\n')
    project.write("src/lib.rs", "#[test] fn one() { assert_eq!(1 + 1, 2) }\n")
    agent("cargo fetch", asked=True, level="online")
    assert "1 passed" in agent("cargo test")
