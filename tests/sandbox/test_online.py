"""The network of an `online` command. A listener of the test's own plays a company's proxy."""

import os

import pytest

from sayso.sandbox.proxy import is_this_machine
from tests.sandbox.scene import Listener

PAGE = b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello"
FETCH = """\
import os, sys, urllib.request
os.environ.pop("no_proxy", None), os.environ.pop("NO_PROXY", None)
print(urllib.request.urlopen(sys.stdin.read()).read().decode())
"""
# An address that is kept for examples. Only the listener is ever connected to.
ELSEWHERE = "http://192.0.2.1/page"


@pytest.fixture
def fetch(project, run):
    project.write("fetch.py", FETCH)
    project.remember("SAYSO_SANDBOX=online python3 fetch.py*")
    return lambda url, prefix="SAYSO_SANDBOX=online", **variables: run.execute(
        f"{prefix} python3 fetch.py", input=url, env=os.environ | variables
    )


def test_online_reaches_the_network_by_the_machines_own_proxy_and_offline_does_not(project, fetch):
    with Listener(reply=PAGE) as proxy:
        address = f"http://mina:pass@127.0.0.1:{proxy.address[1]}"
        assert fetch(ELSEWHERE, http_proxy=address).stdout == "hello\n"
        project.write("fetch.py", f"import os; os.environ['http_proxy'] = {address!r}\n{FETCH}")
        assert "Connection refused" in fetch(ELSEWHERE, prefix="").stderr
        (request,) = proxy.heard
    assert request.startswith(f"GET {ELSEWHERE} ".encode())
    assert request.count(b"Proxy-Authorization") == 1 and b"Basic bWluYTpwYXNz" in request


def test_p11_the_proxy_does_not_lead_to_this_machine(fetch):
    with Listener(reply=PAGE) as local:
        for host in ("127.0.0.1", "localhost", "2130706433"):
            assert "403" in fetch(f"http://{host}:{local.address[1]}/").stderr
        assert local.heard == []


def test_p11_an_offline_command_cannot_borrow_the_proxy(project, run, fetch):
    project.remember("SAYSO_SANDBOX=online python3 port.py*")
    project.write("port.py", "import os; print(os.environ['http_proxy'].rpartition(':')[2])")
    with Listener(reply=PAGE) as proxy:
        env = os.environ | {"http_proxy": f"http://127.0.0.1:{proxy.address[1]}"}
        port = run.execute("SAYSO_SANDBOX=online python3 port.py", env=env).stdout.strip()
        own = f"import os; os.environ['http_proxy'] = 'http://sayso:guess@127.0.0.1:{port}'\n"
        project.write("fetch.py", own + FETCH)
        assert "407" in fetch(ELSEWHERE, prefix="").stderr
        assert proxy.heard == []


@pytest.mark.parametrize("address", ["127.0.0.2", "::1", "0.0.0.0", "::ffff:127.0.0.1", "fe80::1"])
def test_what_counts_as_this_machine(address):
    assert is_this_machine(address)
    assert not is_this_machine("192.0.2.1")
