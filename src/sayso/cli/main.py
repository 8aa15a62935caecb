"""The `sayso` command. Each subcommand is imported only when it is used."""

import atexit
import gc
import os
import sys
from importlib import import_module
from itertools import takewhile
from typing import TYPE_CHECKING, Any

import click

from sayso.base.errors import InputError, SaysoError
from sayso.cli.command_table import COMMANDS, JOBS
from sayso.cli.options import common_options, wants_json
from sayso.cli.output import complain, print_json

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, name = COMMANDS[cmd_name][0].split(":")
        command: click.Command = getattr(import_module(f"sayso.cli.{module}"), name)
        _summarise_below(command)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for job, commands in JOBS.items():
            with formatter.section(job):
                formatter.write_dl([(n.ljust(width), line) for n, (_, line) in commands.items()])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        from click.shell_completion import CompletionItem

        names = (name for name in COMMANDS if name.startswith(incomplete))
        found = [CompletionItem(name, help=COMMANDS[name][1]) for name in names]
        return found + click.Command.shell_complete(self, ctx, incomplete)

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


def _summarise_below(command: click.Command) -> None:
    """Left to itself, click cuts a subcommand's first sentence off at the screen's edge."""
    for below in getattr(command, "commands", {}).values():
        below.short_help = below.get_short_help_str(sys.maxsize)
        _summarise_below(below)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="sayso")
@common_options
def sayso() -> None:
    """A gate between AI agents and their tools. `sayso COMMAND --help` says more about each.

    Exit codes: 0 allowed or fine, 1 denied or failed, 2 bad usage or a bad file, 3 needs approval.
    """


def main() -> None:
    # Most commands only import and then end. Looking for garbage at both times adds a tenth.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="backslashreplace")
    if "_SAYSO_COMPLETE" in os.environ:
        import_module("sayso.cli.completion").register_shells()
    sayso(prog_name="sayso", color=False if os.environ.get("NO_COLOR") else None)
