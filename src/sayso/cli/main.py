"""The `sayso` command. Each subcommand is imported only when it is used."""

import os
import sys
from importlib import import_module
from itertools import takewhile
from typing import Any

import click

from sayso.base.errors import InputError, SaysoError
from sayso.cli.options import common_options, wants_json
from sayso.cli.output import complain, print_json

# The name, then the module in this package and the command in that module.
COMMANDS = {
    "init": "policy:init",
    "schema": "policy:schema",
    "map": "mapping:map_name",
    "test": "testing:test",
    "check": "calls:check",
    "authorize": "calls:authorize",
    "exec": "sandbox:execute",
    "undo": "sandbox:undo",
    "run": "runs:run",
    "launch": "runs:launch",
    "relations": "relations:relations",
    "mcp": "mcp:mcp",
    "pin": "pins:pin",
    "inbox": "inbox:inbox",
    "approve": "inbox:approve",
    "reject": "inbox:reject",
    "rules": "rules:rules",
    "mode": "authority:mode",
    "grant": "authority:grant",
    "grants": "authority:grants",
    "exception": "exceptions:exception",
    "handoff": "handoff:handoff",
    "install": "hosts:install",
    "uninstall": "hosts:uninstall",
    "trust": "trust:trust",
    "doctor": "hosts:doctor",
    "daemon": "hosts:daemon",
    "serve": "serve:serve",
    "keys": "keys:keys",
    "migrate": "migrate:migrate",
    "enrol": "people:enrol",
    "people": "people:people",
    "audit": "audit:audit",
    "why": "audit:why",
    "replay": "learning:replay",
    "suggest": "learning:suggest",
    "can": "learning:can",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, name = COMMANDS[cmd_name].split(":")
        command: click.Command = getattr(import_module(f"sayso.cli.{module}"), name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            if "--json" in takewhile("--".__ne__, sys.argv):  # its options may not have been read
                print_json({"error": error.format_message()})
            raise
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except Exception as error:
            if os.environ.get("SAYSO_DEBUG"):
                raise
            foreseen = isinstance(error, SaysoError | OSError)
            complain(str(error) if foreseen else f"{error!r}; SAYSO_DEBUG=1 shows where")
            if wants_json():
                print_json({"error": str(error)})
            ctx.exit(2 if isinstance(error, InputError | UnicodeError) else 1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="sayso")
@common_options
def sayso() -> None:
    """A gate between AI agents and their tools.

    Exit codes: 0 allowed or fine, 1 denied or failed, 2 bad usage or a bad file, 3 needs approval.
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="backslashreplace")
    sayso(prog_name="sayso", color=False if os.environ.get("NO_COLOR") else None)
