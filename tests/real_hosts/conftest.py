import os
import socket

import pytest

from tests.real_hosts.clients import CLIENTS
from tests.real_hosts.model import Model


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No client starts where it could reach a network, or anybody's settings."""
    if os.getuid() != 4242 or [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.fail("run these tests with `make test-hosts`, which isolates them", pytrace=False)
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))


@pytest.fixture
def model():
    with Model() as server:
        yield server
        server.shutdown()


@pytest.fixture(params=CLIENTS, ids=lambda client: client.name)
def client(request, coding, model):
    """Without Sayso."""
    return request.param(coding, model)
