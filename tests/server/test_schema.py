"""Schemathesis finds no 500, and no reply that the document does not describe."""

import fcntl
import os
import subprocess
import sys

import pytest

from sayso.server.api import OPERATIONS
from sayso.server.api.callers import Kind
from sayso.server.api.openapi import document
from tests.node_tools import TOOLS

VERSION = "4.32.5"
EXAMPLES = os.environ.get("SAYSO_TEST_EXAMPLES", "10")
# These would end the bearer, and leave the other routes with nothing but refusals to give.
ENDING = ("/v1/run/end", "/v1/keys/rotate")
CHECKS = "not_a_server_error,status_code_conformance,response_schema_conformance"


@pytest.fixture(scope="session")
def schemathesis():
    """In an environment of its own, since it needs an older `jsonschema-rs` than Sayso does."""
    prefix = TOOLS / f"schemathesis-{VERSION}"
    TOOLS.mkdir(exist_ok=True)
    with open(f"{prefix}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (done := prefix / "installed").exists():
            subprocess.run([sys.executable, "-m", "venv", "--clear", prefix], check=True)
            install = ["-m", "pip", "install", "--quiet", f"schemathesis=={VERSION}"]
            subprocess.run([prefix / "bin/python", *install], check=True, timeout=600)
            done.touch()
    return prefix / "bin/schemathesis"


@pytest.mark.parametrize("kind", [Kind.RUN, Kind.APPLICATION], ids=lambda kind: kind.name)
@pytest.mark.long
def test_generated_requests(server, schemathesis, user, kind):
    key = server.key()
    bearer = server.gate(key).start(user, "assistant").token if kind is Kind.RUN else key
    routes = [each for each in OPERATIONS if kind in each.kinds and each.path not in ENDING]
    options = [f"--include-name={each.method} {each.path}" for each in routes]
    options += ["--phases=fuzzing", f"--checks={CHECKS}", f"--max-examples={EXAMPLES}", "--seed=1"]
    options += [f"--header=Authorization: Bearer {bearer}", "--suppress-health-check=all"]
    command = [schemathesis, "run", f"{server.address}/openapi.json", "--no-color", *options]
    done = subprocess.run(command, capture_output=True, text=True, timeout=1200, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert f"Tested: {len(routes)}\n" in done.stdout


def test_no_two_shapes_share_a_name():
    """Each would get its module's name in front, and a generated client would lose a class."""
    assert not [name for name in document(OPERATIONS)["components"]["schemas"] if "." in name]
