"""The first-steps guides, followed in one terminal as a new user would.

A block marked `file=NAME` is saved in the terminal's folder, and a `console` block is typed. Each
command must print the lines shown, in order, where `…` is any text. What follows a question is
typed, as is `^C`, and `req-…` in a command is the request that was last printed.

SAYSO_TEST_BIN names the `bin` folder of another installation to follow them with.
"""

import os
import re
import shlex
import sys
import tempfile
from pathlib import Path

import pytest
from pexpect.replwrap import REPLWrapper

from sayso.sandbox.probe import unavailable
from tests.test_manual import ROOT, blocks

pytestmark = pytest.mark.long

BIN = os.environ.get("SAYSO_TEST_BIN") or Path(sys.executable).parent
# The inbox heads a request with `$ ` too, and then goes on with `Who`.
COMMAND = re.compile(r"^\$ (?!.*\n  Who )", re.M)
QUESTION = re.compile(r"(.*\[y/N.*) (y)")


class Reader:
    def __init__(self, terminal):
        terminal.setecho(False)
        self.terminal = terminal
        self.shell = REPLWrapper(terminal, r"\$ ", "PS1='{0}' PS2='{1}'")
        self.request = None

    def follow(self, page):
        for language, file, text in blocks(page):
            if file:
                Path(self.shell.run_command("pwd").strip(), file).write_text(text)
            elif language == "console":
                for step in COMMAND.split(text)[1:]:
                    self.type(*step.splitlines())

    def type(self, command, *shown):
        self.terminal.sendline(command.replace("req-…", str(self.request)))
        for line in shown:
            if line == "^C":
                self.terminal.sendintr()
            elif asked := QUESTION.fullmatch(line):
                self.see(asked[1], command)
                self.terminal.sendline(asked[2])
            else:
                self.see(line, command)
        self.terminal.expect_exact(self.shell.prompt)
        rest = self.terminal.before
        if found := re.search(r"^\w{10}(?=`)", rest):
            self.request = f"req-{found[0]}"
        if not shown:
            assert self.shell.run_command("echo $?").strip() == "0", f"{command}\n{rest}"

    def see(self, line, command):
        for piece in filter(None, map(str.strip, line.split("…"))):
            ended = self.terminal.expect_exact([piece, self.shell.prompt])
            assert not ended, f"`{command}` did not print `{piece}`:\n{self.terminal.before}"


@pytest.fixture
def reader(workspace, tmp_path, monkeypatch):
    """With an empty home folder, so that a guide installs no hook for whoever runs the tests."""
    for name in list(os.environ):
        if name.startswith(("XDG_", "CLAUDE_")) or name == "SAYSO_HOME":
            monkeypatch.delenv(name)
    (tmp_path / "home").mkdir()
    env = {"HOME": str(tmp_path / "home"), "PATH": f"{BIN}:{os.defpath}", "PS1": "$ "}
    env["SAYSO_RESIDENT"] = "off"
    with workspace.spawn("bash", "--norc", "--noediting", env=env) as terminal:
        yield Reader(terminal)


def test_guarding_a_coding_agent(reader):
    with tempfile.TemporaryDirectory() as state:
        if (why := unavailable(state)) and not os.environ.get("CI"):
            pytest.skip(why)
    reader.follow(ROOT / "docs/first-steps-coding.md")


def test_guarding_company_data(reader):
    reader.follow(ROOT / "docs/first-steps-company.md")


def test_the_opening_of_the_readme(reader):
    reader.type(f"cd {shlex.quote(str(ROOT))}/examples/hr && sayso relations import org-chart.csv")
    reader.follow(ROOT / "README.md")
