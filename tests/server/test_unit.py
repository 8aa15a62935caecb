"""The systemd unit, with this checkout's Python in place of the installed one."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

ROOT = Path(__file__).parents[2]
UNIT = (ROOT / "deploy/sayso.service").read_text()
HERE = UNIT.replace("/opt/sayso/current/bin/python", sys.executable)


def complaints(folder, text):
    if not shutil.which("systemd-analyze"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("systemd is not installed")
    (unit := folder / "sayso.service").write_text(text)
    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    # It only warns of a misspelt setting, and also speaks of the machine's other units.
    return done.returncode, [line for line in done.stderr.splitlines() if "sayso.service" in line]


def test_systemd_finds_no_fault(tmp_path):
    assert complaints(tmp_path, HERE) == (0, [])
    assert complaints(tmp_path, HERE.replace("ProtectHome", "ProtectHouse"))[1]


def test_its_command_serves_with_the_manuals_options_and_stops_when_told(hr):
    options = re.search('SERVE_OPTIONS="(.*)"', (ROOT / "docs/operating.md").read_text())[1]
    line = re.search("ExecStart=(.*)", HERE)[1].replace("$SERVE_OPTIONS", options)
    command = shlex.split(line.replace("8600", "0"))
    with subprocess.Popen(command, cwd=hr.folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            port = re.search(r"port (\d+)", server.stdout.readline())[1]
            assert httpx.get(f"http://127.0.0.1:{port}/readyz", timeout=60).is_success
        finally:
            server.terminate()
        assert server.wait(30) in (0, -15)  # systemd takes both for a clean stop
