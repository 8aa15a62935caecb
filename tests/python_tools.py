"""Pinned PyPI programs for the tests, each apart from Sayso's own packages."""

import fcntl
import subprocess
import sys

import pytest

from tests.node_tools import TOOLS


def python_program(name: str, version: str, *also: str) -> str:
    """Install `name==version` once, with these further requirements, and return its command."""
    folder = TOOLS / "python" / f"{name}-{version}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    done = folder / "installed"  # written last, so that an install that was cut short is done again
    with (folder.parent / f"{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            pip = [folder / "bin" / "python", "-m", "pip", "install", "--quiet"]
            for step in (
                [sys.executable, "-m", "venv", "--clear", folder],
                [*pip, "--only-binary", ":all:", f"{name}=={version}", *also],
            ):
                ran = subprocess.run(step, capture_output=True, text=True, timeout=600)
                if ran.returncode:
                    pytest.fail(f"{name} could not be installed:\n{ran.stderr}")
            done.touch()
    return str(folder / "bin" / name)
