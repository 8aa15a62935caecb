"""Installs the pinned clients, then runs these tests where the clients can reach nothing else.

The namespaces have only loopback, a user without privileges, an empty environment and HOME, and
processes of their own, which all end with the tests. Arguments go to pytest.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from importlib.resources import files
from pathlib import Path

from tests.node_tools import npm_package
from tests.real_hosts.clients import CLIENTS

HERE = Path(__file__).parent
NAMESPACES = ["--map-root-user", "--net", "--pid", "--mount-proc", "--fork", "--kill-child"]
# The shell stays as process 1, to collect orphans. The folders hold machine-wide client settings,
# and the sockets of Codex's server, which ignores TMPDIR.
INSIDE = """
set -e
ip link set lo up
for folder in /etc/claude-code /etc/codex /etc/gemini-cli; do
    if [ -d $folder ]; then mount -t tmpfs empty $folder; fi
done
mkdir -p /tmp/codex-daemon-4242
mount -t tmpfs -o mode=700 empty /tmp/codex-daemon-4242
unshare --map-user=4242 --map-group=4242 "$@"
exit $?
"""


def main() -> int:
    if missing := [name for name in ("unshare", "ip", "tmux", "node") if not shutil.which(name)]:
        sys.exit(f"These tests need Linux with {', '.join(missing)} on PATH.")
    if subprocess.call(["unshare", *NAMESPACES, "true"]):
        sys.exit("These tests need user namespaces, which this machine does not allow.")
    if not files("claude_agent_sdk").joinpath("_bundled/claude").is_file():
        sys.exit("The Claude Agent SDK came without its client, and would use this machine's.")
    for client in CLIENTS:
        npm_package(client.package, client.version)
    with tempfile.TemporaryDirectory(prefix="sayso-") as scratch:
        # A short path, since sockets are made under it.
        home, tools, temporary = (Path(scratch, name) for name in ("home", "bin", "t"))
        home.mkdir()
        tools.mkdir()
        # Not node's whole folder, which may hold globally installed clients.
        for name in ("node", "npm"):
            (tools / name).symlink_to(shutil.which(name))
        path = os.pathsep.join([str(tools), "/usr/bin", "/bin", "/usr/sbin", "/sbin"])
        env = {"HOME": str(home), "PATH": path, "LANG": "C.UTF-8", "CI": "true"}
        plugins = ["--disable-plugin-autoload", "-p", "xdist"]
        pytest = [sys.executable, "-m", "pytest", *plugins, f"--basetemp={temporary}"]
        tests = [*map(str, sorted(HERE.glob("test_*.py"))), *sys.argv[1:]]
        command = ["unshare", *NAMESPACES, "sh", "-c", INSIDE, "sh", *pytest, *tests]
        return subprocess.call(command, env=env, stdin=subprocess.DEVNULL, cwd=HERE.parents[1])


sys.exit(main())
