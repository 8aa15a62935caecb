"""Finds the project, the gate and the run that a command is about."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import click

from sayso.base.errors import InputError, RefusedError
from sayso.base.reading import parse_json
from sayso.cli.hooks_policy import warn_if_hooks_differ
from sayso.cli.options import Decorated, given, shared_option
from sayso.cli.output import complain
from sayso.gate.home import Home
from sayso.gate.project import Project

if TYPE_CHECKING:
    from sayso.gate.library.gate import Gate
    from sayso.gate.library.run import Run
    from sayso.gate.remote.admin import RemoteAdmin
    from sayso.gate.remote.client import Remote


def server_url(project: str | None = None, *, drafts: bool = False) -> str | None:
    """A --policy on the command line outranks SAYSO_SERVER. A project goes into the address.

    For a command that tries `drafts`, --policy names the draft, and so can go with --server.
    """
    if given("server") and given("policy") and not drafts:
        raise click.UsageError("give --server or --policy, not both: a server has its own policy")
    url = given("server") or (None if given("policy") else os.environ.get("SAYSO_SERVER"))
    if not (url and (project := project or project_named())):
        return url or None
    address, _, named = url.strip().rstrip("/").partition("/projects/")
    if named not in ("", project):
        raise click.UsageError(f"the server's address is for the project {named}, not {project}")
    return f"{address}/projects/{quote(project, safe='')}"


def project_named() -> str | None:
    """A --policy on the command line outranks SAYSO_PROJECT."""
    if given("project") and given("policy"):
        raise click.UsageError("give --project or --policy, not both")
    return given("project") or (
        None if given("policy") else os.environ.get("SAYSO_PROJECT") or None
    )


def refuse_server() -> None:
    """Or a revocation meant for the server would quietly go to the store on this machine."""
    if server_url():
        command = click.get_current_context().command_path
        fix = "use the web inbox, or run it beside the server's store, naming --policy"
        raise InputError(f"`{command}` works on a store, not through a server", fix)


def open_home() -> Home:
    refuse_server()
    return Home.open()


def open_project() -> Project:
    if name := project_named():
        return open_home().published(name)
    return _voicing_doubt(open_home().following(given("policy")))


def project_here() -> Project:
    """Where there is no policy, the project that a hook started here would use."""
    if project_named():
        return open_project()
    project = _voicing_doubt(open_home().nearest(os.getcwd(), given("policy")))
    warn_if_hooks_differ(project)
    return project


def published_here() -> Project:
    """The one that --project names, or else that of the policy file here."""
    return open_home().published(project_named() or open_project().name)


def open_admin(project: str | None = None, *, drafts: bool = False) -> RemoteAdmin | None:
    """The server, if one is named. A person's SAYSO_TOKEN comes before a SAYSO_KEY."""
    if not (url := server_url(project, drafts=drafts)):
        return None
    from sayso.gate.remote.admin import RemoteAdmin

    if not (secret := os.environ.get("SAYSO_TOKEN") or os.environ.get("SAYSO_KEY")):
        fix = "set SAYSO_TOKEN to your own access token, or SAYSO_KEY to a key that may do this"
        raise InputError("the server must know who asks", fix)
    server = RemoteAdmin(url, secret)
    click.get_current_context().call_on_close(server.close)
    return server


def uses_key() -> bool:
    """A key needs no person at a terminal: the server decides what it may do."""
    return bool(server_url() and os.environ.get("SAYSO_KEY") and not os.environ.get("SAYSO_TOKEN"))


def _voicing_doubt(project: Project) -> Project:
    if doubt := project.doubt():
        complain(f"{doubt}.")
    return project


def open_gate(wait: float | None = 0) -> Gate:
    from sayso.gate.library.gate import Gate

    if not (url := server_url()):
        if project_named():
            from sayso.gate.engine.engine import Engine

            return Gate(Engine(open_project()), wait=wait)
        return Gate.open(given("policy"), wait=wait)
    gate = Gate.connect(url, key=os.environ.get("SAYSO_KEY"), wait=wait)
    return click.get_current_context().with_resource(gate)


def open_remote() -> Remote | None:
    """The server's own routes, for a command that has no part in the library."""
    from sayso.gate.library.adapters import backend_of
    from sayso.gate.remote.client import Remote

    backend = backend_of(open_gate()) if server_url() else None
    return backend if isinstance(backend, Remote) else None


def run_option(command: Decorated) -> Decorated:
    text = "A run's token, which stands for its user and agent. Default: SAYSO_RUN."
    return shared_option("--run", metavar="TOKEN", help=text)(command)


def identity_options(command: Decorated) -> Decorated:
    for option in (
        run_option,
        shared_option("--context", metavar="JSON", help="What conditions see as `context`."),
        shared_option("--agent", help="The agent that makes the call."),
        shared_option("--user", help="The user that it acts for."),
    ):
        command = option(command)
    return command


def run_token() -> str | None:
    return given("run") or os.environ.get("SAYSO_RUN") or None


def given_context() -> dict[str, Any]:
    context = parse_json(given("context") or "{}", "--context")
    if not isinstance(context, dict):
        raise InputError("--context must be a JSON object")
    return context


def token_run(gate: Gate) -> Run:
    if not (token := run_token()):
        raise click.UsageError(
            "give --run TOKEN, or set SAYSO_RUN; a person makes one with `sayso run start`, "
            "or starts an agent with one through `sayso launch`"
        )
    return gate.attach(token)


def identified_run(
    gate: Gate, user: str | None = None, agent: str | None = None, cwd: str | None = None
) -> Run:
    """The token's run, or else one for this command alone."""
    from sayso.gate.library.adapters import unowned_run
    from sayso.gate.library.run import wanted_run

    user, agent = user or given("user"), agent or given("agent")
    if run_token():
        run = token_run(gate)
        if user not in (None, run.user) or agent not in (None, run.agent) or given("context"):
            raise RefusedError(
                f"this run is {run.agent} for {run.user}; "
                "a run's identity and context cannot be replaced by name"
            )
        return run
    if not (user and agent):
        raise InputError("nobody is named as making the call", "give --user and --agent, or --run")
    wanted = wanted_run(user, agent, None, None, given_context(), cwd, stored=False)
    return unowned_run(gate, wanted)
