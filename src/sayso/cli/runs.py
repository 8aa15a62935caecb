"""`sayso run` and `sayso launch`."""

import os
import signal
import subprocess
import sys

import click

from sayso.base.account import account_name
from sayso.base.clock import local_time, timestamp
from sayso.base.errors import InputError, RefusedError
from sayso.cli.context import (
    given_context,
    identity_options,
    open_gate,
    open_project,
    open_remote,
    run_option,
    run_token,
    server_url,
    token_run,
)
from sayso.cli.options import Decorated, common_options, given, wants_json
from sayso.cli.output import print_json, print_table, report, say
from sayso.cli.person import require_person, this_account
from sayso.gate.admin.runs import end_run_by_id, live_runs
from sayso.gate.library.adapters import backend_of
from sayso.gate.library.run import Run
from sayso.gate.remote.wire import Done, RunId, RunView, view_of


def _limits(command: Decorated) -> Decorated:
    lifetime = click.option(
        "--for", "lifetime", metavar="DURATION", help="At most the agent's own."
    )
    scope = click.option("--scope", multiple=True, metavar="PERMISSION", help="Narrow it to these.")
    return scope(lifetime(command))


@click.group()
@common_options
def run() -> None:
    """Start, list and end runs."""


@run.command()
@identity_options
@_limits
@common_options
def start(scope: tuple[str, ...], lifetime: str | None) -> None:
    """Start a run and print its token. Under --run or SAYSO_RUN it is a child of that run."""
    started = _start(given("user"), scope, lifetime)
    facts = {"id": started.id, "user": started.user, "agent": started.agent}
    report({"token": started.token, **facts, "expires": timestamp(started.expires)}, started.token)
    if not wants_json() and sys.stderr.isatty():
        until = local_time(started.expires)
        say(f"{started.id}: {started.agent} for {started.user}, until {until}", err=True)


@run.command()
@click.argument("which", metavar="[TOKEN | ID]", required=False)
@run_option
@common_options
def end(which: str | None) -> None:
    """End a run, and every run below it."""
    if which and which.startswith("run-"):
        _end_by_id(which)
    else:
        gate = open_gate()
        attached = gate.attach(which) if which else token_run(gate)
        attached.end()
        which = attached.id
    report({"ended": which}, f"Ended {which}.")


@run.command("list")
@common_options
def list_runs() -> None:
    """List the live runs."""
    if remote := open_remote():
        runs = remote.as_application("GET /v1/runs", None, list[RunView])
    else:
        runs = [*map(view_of, live_runs(open_project(), this_account()))]
    rows = [(r.id, r.user, r.agent, r.parent, timestamp(r.expires.timestamp())) for r in runs]
    headers = ("id", "user", "agent", "parent", "expires")
    if wants_json():
        print_json([dict(zip(headers, row, strict=True)) for row in rows])
    else:
        print_table(headers, rows, "No run is live.")


@click.command(context_settings={"allow_interspersed_args": False})
@identity_options
@_limits
@click.argument("command", nargs=-1, required=True)
@common_options
def launch(scope: tuple[str, ...], lifetime: str | None, command: tuple[str, ...]) -> None:
    """Start COMMAND as its own run, which ends when it does (needs a person)."""
    require_person("launching an agent")
    user = given("user") or (None if run_token() else account_name())
    with _start(user, scope, lifetime) as started:
        environment = os.environ | {"SAYSO_RUN": started.token}
        # With the key, the agent could start runs of its own choosing.
        for name in ("SAYSO_KEY", "SAYSO_TOKEN", "SAYSO_SERVER"):
            environment.pop(name, None)
        if url := server_url():
            environment["SAYSO_SERVER"] = url
        elif given("project"):
            environment["SAYSO_PROJECT"] = given("project")
        elif given("policy"):
            environment["SAYSO_POLICY"] = os.path.abspath(given("policy"))
        status = _run_to_its_end(_in_own_process(command), environment)
    sys.exit(status if status >= 0 else 128 - status)


def _end_by_id(run_id: str) -> None:
    if remote := open_remote():
        remote.as_application("POST /v1/runs/end", RunId(id=run_id), Done)
    else:
        end_run_by_id(open_project(), this_account(), run_id)


def _start(user: str | None, scope: tuple[str, ...], lifetime: str | None) -> Run:
    gate, agent = open_gate(), given("agent")
    permissions = [each.strip() for listed in scope for each in listed.split(",")] or None
    if run_token():
        parent = token_run(gate)
        if user not in (None, parent.user) or given("context"):
            raise RefusedError("a child run keeps its parent's user and context")
        return parent.child(agent, scope=permissions, lifetime=lifetime)
    if not (user and agent):
        raise InputError("a run needs a user and an agent", "give --user and --agent")
    if backend_of(gate).is_leader(agent):
        require_person("starting a leader")
    return gate.start(user, agent, scope=permissions, lifetime=lifetime, context=given_context())


def _in_own_process(command: tuple[str, ...]) -> tuple[str, ...]:
    """Codex would run its hooks in a shared background server, which has another environment."""
    if os.path.basename(command[0]) == "codex" and "--no-daemon" not in command:
        return command[0], "--no-daemon", *command[1:]
    return command


def _run_to_its_end(command: tuple[str, ...], environment: dict[str, str]) -> int:
    try:
        process = subprocess.Popen(command, env=environment)
    except OSError as error:
        raise InputError(f"`{command[0]}` cannot be started: {error.strerror}") from None
    # Ctrl-C reaches the host by itself. This process stays, in order to end the run.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: process.send_signal(received))
    return process.wait()
