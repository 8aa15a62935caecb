"""`sayso pin`: shows an MCP server's tools, and keeps them as reviewed."""

import difflib
import json
import os
import sys
from collections.abc import Iterator

import click

from sayso.base.errors import InputError
from sayso.base.files import replace_file
from sayso.base.reading import read_text
from sayso.cli.mcp import server_at
from sayso.cli.options import common_options
from sayso.cli.output import asks_aside, report, say, say_diff
from sayso.cli.person import require_person
from sayso.hosts.mcp.inventory import TIMEOUT, inventory_of
from sayso.policy.extending import MAX_POLICY_BYTES
from sayso.policy.pins import Definition, definition_of, parse_pins, pins_text


@click.command()
@click.argument("file")
@click.option("--url", help="A Streamable HTTP server, in place of COMMAND.")
@click.argument("command", nargs=-1)
@common_options
def pin(file: str, url: str | None, command: tuple[str, ...]) -> None:
    """Review the tools of the MCP server `-- COMMAND`, and pin them in FILE (needs a person).

    Once the policy names FILE under `pins`, `sayso mcp` withholds any tool that differs from it.
    """
    connect, aside = server_at(url, command)(None), asks_aside()
    require_person("pinning tools")
    is_new = not os.path.lexists(file)
    if not os.path.isdir(os.path.dirname(file) or "."):
        raise InputError("its folder does not exist", file=file)
    before = {} if is_new else parse_pins(read_text(file, MAX_POLICY_BYTES), file)
    now = {name: definition_of(t) for name, t in inventory_of(connect, TIMEOUT).tools.items()}
    changed = sorted(name for name in before | now if before.get(name) != now.get(name))
    result = {"file": file, "tools": sorted(now), "changed": changed}
    if not (changed or is_new):
        report(result | {"pinned": True}, f"The server's tools are as {file} has them.")
        return
    if len(text := pins_text(now)) > MAX_POLICY_BYTES:
        raise InputError(f"the server's tools take more than {MAX_POLICY_BYTES:,} bytes")
    for name in changed:
        state = "gone" if name not in now else "changed" if name in before else "new"
        say(f"{name} ({state})", err=aside, bold=True)
        if name in now:
            say_diff(_difference(before.get(name), now[name]), err=aside)
    if not click.confirm("Pin the tools as they are now?", err=aside):
        report(result | {"pinned": False}, "Nothing has changed.")
        sys.exit(1)
    replace_file(file, text)
    hint = [f"To enforce it, add `pins: {file}` to the policy."] * is_new
    report(result | {"pinned": True}, f"Pinned in {file}.", *hint)


def _difference(before: Definition | None, now: Definition) -> Iterator[str]:
    old, new = (
        json.dumps(each, indent=2, sort_keys=True, ensure_ascii=False).split("\n") if each else []
        for each in (before, now)
    )
    lines = [*difflib.unified_diff(old, new, lineterm="")][2:]
    return (line for line in lines if not line.startswith("@@"))
