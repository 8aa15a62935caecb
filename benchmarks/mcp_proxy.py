"""A tool call through `sayso mcp` against the same call made directly, and a synced insert."""

import itertools
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.company import Company, arguments, medians, synced_insert

ROUNDS = 3000
# It does no work, so that the difference is not lost in a real server's own noise.
SERVER = """
import json, sys
result = {"content": [{"type": "text", "text": "Led the checkout rewrite. " * 10}]}
for line in sys.stdin:
    reply = {"jsonrpc": "2.0", "id": json.loads(line)["id"], "result": result}
    print(json.dumps(reply), flush=True)
"""
META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {"elicitation": {"form": {}, "url": {}}},
    "io.modelcontextprotocol/clientInfo": {"name": "benchmark", "version": "1"},
}


@contextmanager
def caller(command: list[str], folder: Path, employees: int) -> Iterator[Callable[[], None]]:
    environment = {k: v for k, v in os.environ.items() if not k.startswith("SAYSO_")}
    environment["SAYSO_HOME"] = str(folder / "state")
    numbers = itertools.count()
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=folder, env=environment
    ) as process:

        def call() -> None:
            number = next(numbers)
            wanted = arguments(number * 7 % employees)
            params = {"name": "read_evaluation", "arguments": wanted, "_meta": META}
            request = {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params}
            process.stdin.write(json.dumps(request).encode() + b"\n")
            process.stdin.flush()
            assert "isError" not in json.loads(process.stdout.readline())["result"]

        yield call


def main() -> None:
    company, server = Company(), [sys.executable, "-c", SERVER]
    # The head of the company, so that every call is allowed, and recorded twice.
    gate = [sys.executable, "-m", "sayso", "mcp", "--user", "h0", "--agent", "assistant", "--"]
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        insert = synced_insert(company.install(folder, folder / "state"))
        with (
            caller(server, folder, company.employees) as direct,
            caller([*gate, *server], folder, company.employees) as gated,
        ):
            took = medians({"insert": insert, "direct": direct, "gated": gated}, ROUNDS)
    added, allowed = took["gated"] - took["direct"], 3 * took["insert"] + 500
    print(f"one synced insert             {took['insert']:8.1f} us")
    print(f"a direct call                 {took['direct']:8.1f} us")
    print(f"through `sayso mcp`           {took['gated']:8.1f} us")
    print(
        f"added                         {added:8.1f} us  {added / allowed:.2f} x "
        "(three inserts + 500 us); target 1.00"
    )


if __name__ == "__main__":
    main()
