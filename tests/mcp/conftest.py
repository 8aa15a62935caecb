from functools import cache
from subprocess import PIPE

import pytest
from ruamel.yaml import YAML

from tests.mcp.processes import SDK_SERVER, running
from tests.mcp.wire import Wire

COMPOSE = YAML.compose
MORE_OPERATIONS = """\
operations:
  profile.read:
    resources: ["hr://employees/{employeeId}"]
    prompts: [review]
    permission: "evaluation:read"
    risk: read
    target: {from: employeeId, type: employee, relation: evaluation_viewer}
  test: {tools: ["test_*"], permission: "evaluation:read", risk: read, target: none}
"""


_composed = cache(lambda text: COMPOSE(YAML(typ="safe", pure=True), text))


@pytest.fixture(autouse=True)
def each_policy_text_is_parsed_once(monkeypatch):
    """Parsing the same two texts again and again was most of what these tests cost."""
    monkeypatch.setattr(YAML, "compose", lambda _, text: _composed(text))


@pytest.fixture
def hr(hr):
    """With a resource, a prompt and the test servers' own tools as well."""
    hr.edit_policy("\noperations:\n", f"\n{MORE_OPERATIONS}")
    return hr


@pytest.fixture(params=["handshake", "stateless"])
def connect(request, hr):
    wires = []

    def connect(user="dana", **options):
        wires.append(Wire(hr.run(user, **options), request.param == "stateless"))
        return wires[-1]

    yield connect
    for wire in wires:
        wire.relay.close()


@pytest.fixture
def wire(connect):
    return connect()


@pytest.fixture(scope="session")
def upstream():
    """The address of the SDK server, over HTTP."""
    with running([*SDK_SERVER, "http"], stdout=PIPE, text=True) as server:
        yield f"http://127.0.0.1:{int(server.stdout.readline())}/mcp"
        server.kill()
