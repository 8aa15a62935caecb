"""The HR example, as its README and `make run` use it."""

import json
import subprocess
import sys

from tests.mcp.processes import EXAMPLES

HR = EXAMPLES / "hr"


def test_the_demo_shows_what_it_expects_and_leaves_no_state(workspace):
    demo = [sys.executable, HR / "demo.py"]
    done = subprocess.run(demo, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    for shown in ("org:eng parent org:web", "kept 3, dropped 2", "The record is intact"):
        assert shown in done.stdout
    assert "Missed the target" not in done.stdout
    assert not workspace.home.exists()


def test_the_policy_tests_pass(workspace):
    done = workspace.sayso("test", "policy-tests.yaml", "--json", cwd=HR)
    counts = json.loads(done.stdout)
    assert (done.returncode, counts["passed"], counts["failed"]) == (0, 12, 0)
