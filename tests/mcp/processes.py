"""`sayso mcp` and the servers behind it, as real processes."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx2
from mcp import StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.mcp.wire import PATIENCE
from tests.workspace import SAYSO

HERE = Path(__file__).parent
EXAMPLES = HERE.parent.parent / "examples"
ECHO_SERVER = [sys.executable, "-S", str(HERE / "echo_server.py")]
SDK_SERVER = [sys.executable, str(HERE / "sdk_server.py")]
DANA = ["--user", "dana", "--agent", "assistant"]


def gated(*arguments, **environment):
    """What an MCP client is configured with."""
    arguments = [*SAYSO[1:], "mcp", *map(str, arguments)]
    return StdioServerParameters(command=SAYSO[0], args=arguments, env=os.environ | environment)


def over_http(url, token):
    headers = {"Authorization": f"Bearer {token}", "Cookie": f"session={token}"}
    client = httpx2.AsyncClient(headers=headers, timeout=PATIENCE)
    return streamable_http_client(url, http_client=client)


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(PATIENCE)
            finally:
                process.kill()


@contextmanager
def listener(*arguments, **environment):
    """The address of `sayso mcp --listen`."""
    command = [*SAYSO, "mcp", "--listen", "0", *arguments]
    with running(command, stderr=subprocess.PIPE, text=True, env=os.environ | environment) as proxy:
        said = proxy.stderr.readline()
        address = re.search(r"listening on (\S+)", said)
        assert address, said
        yield address[1]
        proxy.terminate()
        assert "Traceback" not in proxy.communicate(timeout=PATIENCE)[1]
