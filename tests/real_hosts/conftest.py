import os
import signal
import socket
from contextlib import suppress
from pathlib import Path

import pytest

from tests.real_hosts.clients import CLIENTS
from tests.real_hosts.model import Model


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No client starts where it could reach a network, or anybody's settings."""
    if os.getuid() != 4242 or [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.fail("run these tests with `make test-hosts`, which isolates them", pytrace=False)
    for variable, name in (("HOME", "home"), ("TMPDIR", "tmp"), ("XDG_RUNTIME_DIR", "run")):
        (tmp_path / name).mkdir(0o700)
        monkeypatch.setenv(variable, str(tmp_path / name))
    yield
    # Sayso's resident and Codex's server outlive a session. Only this test's have its HOME.
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"HOME={tmp_path}/home".encode() in (process / "environ").read_bytes().split(b"\0"):
                os.kill(int(process.name), signal.SIGKILL)


@pytest.fixture
def model():
    with Model() as server:
        yield server
        server.shutdown()


@pytest.fixture(params=CLIENTS, ids=lambda client: client.name)
def client(request, coding, model):
    """Without Sayso."""
    return request.param(coding, model)


@pytest.fixture
def host(client, coding):
    """Guarded by the two commands that a person types."""
    coding.policy.unlink()
    for command in (["init", "--preset", "coding"], ["install", client.name]):
        status, printed = coding.as_person(*command)
        assert status == 0, printed
    coding.write("count.sh", "echo ran >> runs.txt\n")
    return client


@pytest.fixture
def inbox(coding, host):
    """A person's open `sayso inbox`."""
    terminal = coding.terminal("inbox")
    terminal.timeout = 180  # a client starts before its first question
    terminal.expect_exact("Waiting for requests")
    yield terminal
    terminal.close(force=True)
