"""Pinned npm packages for the tests that run real Node programs."""

import fcntl
import os
import shutil
import subprocess
from pathlib import Path

import pytest

TOOLS = Path(__file__).resolve().parent.parent / ".tools"


def npm_package(name: str, version: str) -> Path:
    """Install `name@version` once, and return the folder that holds its `node_modules`."""
    if not (shutil.which("node") and shutil.which("npm")):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"{name} needs node and npm, which are not installed")
    prefix = TOOLS / "npm" / f"{name.lstrip('@').replace('/', '-')}-{version}"
    prefix.mkdir(parents=True, exist_ok=True)
    # Written last, so that an install that was cut short is done again.
    done = prefix / "installed"
    with (prefix / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            _install(f"{name}@{version}", prefix)
            done.touch()
    return prefix


def _install(package: str, prefix: Path) -> None:
    options = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock", "--save-exact"]
    npm = subprocess.run(
        ["npm", "install", "--prefix", str(prefix), *options, package],
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )
    if npm.returncode:
        pytest.fail(f"npm could not install {package}:\n{npm.stderr}")
