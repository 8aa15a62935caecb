"""SQLite's log does not pile up behind short processes, each of which would have to read it."""

import gc
import json
import subprocess
import sys

import pytest

from tests.store.support import READ, verification
from tests.workspace import SAYSO

NEVER_CLOSING = """
import os
from sayso.gate.project import Project
for _ in range(60):
    if os.fork() == 0:
        project = Project.open()
        project.record("note", text="x" * 400_000)
        os._exit(0)
    os.wait()
"""


@pytest.fixture(autouse=True)
def no_other_connection(hr):
    gc.collect()  # of those that set the workspace up


def test_a_command_leaves_no_log_behind(hr):
    tool, args = READ
    words = ["authorize", tool, "--user", "dana", "--agent", "assistant"]
    subprocess.run([*SAYSO, *words, "--args", json.dumps(args)], cwd=hr.folder, check=True)
    assert not (hr.home / "sayso.db-wal").exists()
    assert len(hr.records("decision")) == 1


def test_it_stays_short_though_no_process_closes_the_store(hr):
    subprocess.run([sys.executable, "-c", NEVER_CLOSING], cwd=hr.folder, check=True)
    assert (hr.home / "sayso.db-wal").stat().st_size < 10_000_000
    assert len(hr.records("note")) == 60 and verification(hr.project()).ok
