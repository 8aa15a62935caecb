"""The manual's examples run, its commands exist, and its links lead somewhere.

Within a page, in order: a block marked `file=NAME` is written, a `console` block is typed at a
terminal and must print the lines shown (`…` is any text), and a `python` block is run.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import click
import pytest
from pexpect.replwrap import REPLWrapper

from sayso.cli.main import COMMANDS, sayso
from sayso.policy.loading import PolicyText

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted([*ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/*.md")])]
RUNNABLE = (
    "listings",
    "mcp-servers",
    "results",
    "limits",
    "lookups",
    "sql",
    "company",
    "approvals",
    "audit",
    "authority",
    "commands",
    "library",
    "policy",
    "relationships",
)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page):
    return re.findall(r"^```(\w*)(?: file=(\S+))?\n(.*?)^```$", page.read_text(), re.M | re.S)


@pytest.mark.long
@pytest.mark.parametrize("name", RUNNABLE)
def test_examples_run(workspace, name):
    page = ROOT / f"docs/{name}.md"
    path = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "PS1": "$ "}
    with workspace.spawn("bash", "--norc", "--noediting", env=path) as terminal:
        terminal.setecho(False)
        shell = REPLWrapper(terminal, r"\$ ", "PS1='{0}' PS2='{1}'")
        for language, file, text in blocks(page):
            if file:
                workspace.write(file, text)
            elif language == "python":
                subprocess.run([sys.executable, "-c", text], check=True)
            elif language == "console":
                for step in re.split(r"^\$ ", text, flags=re.M)[1:]:
                    command, *lines = step.splitlines()
                    printed = shell.run_command(f'{command}; echo "status $?"')
                    shown = "…".join(lines or ["status 0"])
                    pattern = ".*".join(re.escape(piece.strip()) for piece in shown.split("…"))
                    assert re.search(pattern, printed, re.S), f"{command}\n{printed}"


@each_page
def test_whole_policies_load(page):
    for language, _, text in blocks(page):
        names_files = "model_file" in text or "schema:" in text
        if language == "yaml" and text.startswith("version: 1") and not names_files:
            assert PolicyText(str(page), text).compile().operations


@each_page
def test_commands_and_their_options_exist(page):
    for line in re.findall(r"(?:`|^|\$ |\()sayso ([a-z][^`|;)\n#]*)", page.read_text(), re.M):
        command, words = sayso, re.split(" -- |['\"]", line)[0].split()
        while words and isinstance(command, click.Group) and command.get_command(None, words[0]):
            command = command.get_command(None, words.pop(0))
        known = {name for option in command.params for name in option.opts} | {"--help", "--"}
        assert command is not sayso, line
        assert {w.partition("=")[0] for w in words if w.startswith("--")} <= known, line


def test_every_command_and_page_is_listed():
    listed = (ROOT / "docs/commands.md").read_text()
    assert [name for name in COMMANDS if f"`sayso {name}`" not in listed] == []
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []


@each_page
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
