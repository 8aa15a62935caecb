from subprocess import PIPE

import pytest

from tests.mcp.processes import SDK_SERVER, running
from tests.mcp.wire import Wire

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
