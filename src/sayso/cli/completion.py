"""`sayso completion`, and the answers that its script asks for."""

import os
from contextlib import suppress

import click
from click.shell_completion import (
    BashComplete,
    CompletionItem,
    FishComplete,
    ShellComplete,
    ZshComplete,
    add_completion_class,
)

from sayso.base.errors import SaysoError
from sayso.base.places import state_folder
from sayso.cli.options import common_options, wants_json
from sayso.cli.output import print_json

_ANSWERING = (["approve"], ["reject"])


class _Completing(ShellComplete):
    def get_completions(self, args: list[str], incomplete: str) -> list[CompletionItem]:
        if (found := super().get_completions(args, incomplete)) or incomplete.startswith("-"):
            return found
        if args in _ANSWERING:
            return [CompletionItem(each) for each in _waiting() if each.startswith(incomplete)]
        # What a shell offers for a program that it knows nothing of.
        return [CompletionItem(incomplete, type="file")] if args else []


class _Bash(_Completing, BashComplete):
    pass


class _Zsh(_Completing, ZshComplete):
    pass


class _Fish(_Completing, FishComplete):
    pass


_SHELLS: dict[str, type[ShellComplete]] = {"bash": _Bash, "zsh": _Zsh, "fish": _Fish}


def register_shells() -> None:
    for each in _SHELLS.values():
        add_completion_class(each)


@click.command()
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@common_options
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script that makes Tab complete commands, options and waiting requests.

    Run one of these once, and then open a new shell:

    \b
      sayso completion bash >> ~/.bashrc
      sayso completion zsh >> ~/.zshrc      (below the line with compinit)
      sayso completion fish >> ~/.config/fish/config.fish
    """
    script = _SHELLS[shell](ctx.find_root().command, {}, "sayso", "_SAYSO_COMPLETE").source()
    if wants_json():
        print_json({"script": script})
    else:
        click.echo(f"\n{script}")  # the file that it is added to may lack its last line end


def _waiting() -> list[str]:
    if not os.path.isdir(state_folder()):  # a Tab must not make a store
        return []
    from sayso.approval.requests import Person
    from sayso.base.account import account_name
    from sayso.gate.approvals.waiting import WaitingList
    from sayso.gate.home import Home

    with suppress(SaysoError, OSError):
        return WaitingList(Home.open()).ids(Person(account_name(), "terminal"))
    return []
