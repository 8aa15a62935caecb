"""`sayso --help`, and completion in real shells."""

import os
import shutil
import sys

import click
import pytest
from click.testing import CliRunner

from sayso.cli.command_table import COMMANDS, JOBS
from sayso.cli.main import sayso
from tests.cli.test_commands import every_command
from tests.workspace import shell

SHELLS = {
    "bash": (["--norc"], "source ./script"),
    "zsh": (["-f"], "autoload compinit; compinit -u -D; source ./script"),
    "fish": (["--no-config", "--private"], "set fish_autosuggestion_enabled 0; source ./script"),
}


def test_help_is_grouped_and_each_command_fits_one_line():
    lines = [" ".join(each.split()) for each in CliRunner().invoke(sayso, "-h").output.split("\n")]
    assert {f"{job}:" for job in JOBS} <= set(lines)
    assert {f"{name} {line}" for name, (_, line) in COMMANDS.items()} <= set(lines)


def test_no_subcommands_line_is_cut_off():
    for path, command in every_command():
        if isinstance(command, click.Group):
            listed = CliRunner().invoke(sayso, [*path, "-h"]).output.partition("Commands:")[2]
            assert listed and "..." not in listed, path


@pytest.mark.parametrize("asking", ["sayso --help", "a Tab"])
def test_listing_the_commands_imports_none_of_them(workspace, asking):
    tab = {"_SAYSO_COMPLETE": "bash_complete", "COMP_WORDS": "sayso ", "COMP_CWORD": "1"}
    env = {"PYTHONPROFILEIMPORTTIME": "1"} | (tab if asking == "a Tab" else {})
    done = workspace.sayso("--help", env=env)
    assert "report" in done.stdout and "sayso.base" in done.stderr
    assert "sayso.gate" not in done.stderr and "sayso.policy" not in done.stderr


@pytest.mark.parametrize("name", SHELLS)
def test_tab_completes(coding, name):
    if not (program := shutil.which(name)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    request = coding.run().authorize(*shell("rm -rf src")).request
    coding.write("script", coding.sayso("completion", name).stdout)
    path = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
    options, loading = SHELLS[name]
    env = {"PATH": path, "HOME": str(coding.folder), "TERM": "vt100"}
    terminal = coding.spawn(program, *options, env=env)
    terminal.sendline(f"{loading}; echo loaded$HOME")
    terminal.expect("loaded/")
    for typed, completed in (("unins", "tall"), ("approve ", request), ("test READ", "ME.md")):
        terminal.send(f"sayso {typed}\t")
        terminal.expect(completed)
        terminal.send("\x15")
    terminal.close(force=True)
