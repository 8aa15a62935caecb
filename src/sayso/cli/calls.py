"""`sayso check` and `sayso authorize`."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import click
import msgspec

from sayso.base.clock import seconds
from sayso.base.errors import InputError, SaysoError
from sayso.base.reading import parse_json, read_text
from sayso.base.terms import Mode, Reason
from sayso.cli.context import identified_run, identity_options, open_gate, server_url
from sayso.cli.options import Decorated, common_options, wants_json
from sayso.cli.output import print_decision, print_json, say
from sayso.core.arguments import MAX_CALL_SIZE
from sayso.core.decision import Decision, failure
from sayso.gate.library.gate import Gate
from sayso.gate.library.run import Run

EXIT_CODES = {"allow": 0, "deny": 1, "ask": 3}

Deciding = Callable[..., Decision]


class _Line(msgspec.Struct):
    """Anything else on the line, such as a claim about risk or approval, counts for nothing."""

    tool: str
    args: Any = None
    user: str | None = None
    agent: str | None = None
    mode: str | None = None
    cwd: str | None = None
    sandbox: bool = False


def _call_options(command: Decorated) -> Decorated:
    for option in (
        common_options,
        click.option("--agent-view", is_flag=True, help="Show only what the agent would be told."),
        click.option("--sandbox", is_flag=True, help="The caller will confine it as decided."),
        click.option("--cwd", metavar="FOLDER", help="Where the call runs. Default: here."),
        click.option("--mode", type=click.Choice([mode.value for mode in Mode])),
        identity_options,
        click.option("--args", default="{}", metavar="JSON", help="The arguments, or @FILE."),
        click.argument("tool"),
    ):
        command = option(command)
    return command


@click.command()
@_call_options
def check(**call: Any) -> None:
    """Decide a call as a dry run, with the evidence. Nothing is stored.

    With - for TOOL, it reads one JSON call a line and prints one decision a line.
    """
    _decide(open_gate(), Run.check, **call)


@click.command()
@_call_options
@click.option("--wait", metavar="DURATION", help="Wait this long for a person's answer.")
def authorize(wait: str | None, **call: Any) -> None:
    """Decide a call and record it. An `ask` opens a request.

    With - for TOOL, it reads one JSON call a line and prints one decision a line.
    """
    _decide(open_gate(seconds(wait) if wait else 0), Run.authorize, **call)


def _decide(
    gate: Gate,
    deciding: Deciding,
    tool: str,
    args: str,
    mode: str | None,
    cwd: str | None,
    agent_view: bool,
    sandbox: bool,
) -> None:
    deciding = partial(deciding, sandbox=sandbox)

    def view(decision: Decision) -> dict[str, Any]:
        # A server gives a run token no evidence.
        return decision.agent_view() if agent_view or not decision.checks else decision.to_dict()

    if tool == "-":
        for line in _lines():
            print_json(view(_decide_line(gate, deciding, line, mode, cwd)))
        return
    file = args[1:] if args.startswith("@") else ""
    arguments = parse_json(read_text(file, MAX_CALL_SIZE) if file else args, file or "--args")
    decision = deciding(identified_run(gate, cwd=cwd), tool, arguments, mode=mode, cwd=cwd)
    if wants_json():
        print_json(view(decision))
    elif agent_view or not decision.checks:
        say(f"{decision.verdict}: {decision.message or decision.reason}")
    else:
        print_decision(decision.to_dict())
        if decision.id:
            say(f"Recorded as {decision.id}.")
        if decision.request and server_url():
            say(decision.message)
        elif decision.request:
            say(f"A person answers it with: sayso approve {decision.request}")
    sys.exit(EXIT_CODES[decision.verdict])


def _decide_line(
    gate: Gate, deciding: Deciding, text: bytes | None, mode: str | None, cwd: str | None
) -> Decision:
    try:
        if text is None:
            raise InputError(f"the line is longer than {MAX_CALL_SIZE:,} bytes")
        line = msgspec.convert(parse_json(text), _Line)
        cwd = line.cwd or cwd
        run = identified_run(gate, line.user, line.agent, cwd)
        confined = {"sandbox": True} if line.sandbox else {}
        return deciding(run, line.tool, line.args, mode=line.mode or mode, cwd=cwd, **confined)
    except (SaysoError, ValueError, msgspec.ValidationError) as error:
        decision = failure("a line that is not a call", error)
        decision.message = f"Sayso refused this line: {error}."
        if isinstance(error, InputError | msgspec.ValidationError):
            decision.reason = Reason.INVALID_ARGUMENTS
        return decision


def _lines() -> Iterator[bytes | None]:
    """None stands for a line past the limit, which is skipped without being held."""
    read = sys.stdin.buffer.readline
    while line := read(MAX_CALL_SIZE + 1):
        if len(line) <= MAX_CALL_SIZE:
            if line.removeprefix(b"\xef\xbb\xbf").strip():
                yield line
            continue
        yield None
        while line and not line.endswith(b"\n"):
            line = read(1 << 20)
