"""Commands that are too big to follow are refused, and odd text is never let through."""

import random
import re

import pytest

from sayso.shell.limits import LimitError
from tests.shell.project import Project
from tests.shell.support import parts
from tests.shell.test_cases import SECTIONS

TOO_BIG = {
    "characters": "echo " + "a" * 300_000,
    "commands": "ls;" * 4000,
    "a chain": "ls && " * 3000 + "ls",
    "turns": "for a in {1..200}; do for b in {1..200}; do echo $a$b; done; done",
    "substitutions": "echo " + "$(echo " * 40 + ")" * 40,
    "brackets": "( " * 5000 + "ls" + " )" * 5000,
    "wrappers": "nice " * 40 + "ls",
    "here-documents": "cat <<E\nx\nE\n" * 300,
    "a growing word": "a=aaaaaaaa;" + "a=$a$a;" * 40,
    "a growing array": "a=(x x);" + 'a=("${a[@]}" "${a[@]}");' * 40,
    "functions": "".join(f"f{n + 1}() {{ f{n}; f{n}; }};" for n in range(30)),
    "paths": "cat " + " ".join(f"a{number}" for number in range(11_000)),
    "broken syntax": "<<" * 90_000,
    "variables": "export " + " ".join(f"a{number}=1" for number in range(20_000)),
    "inside a word": "echo $(" + "ls;" * 4000 + "sayso trust)",
}
PIECES = [*"'\"`$(){}[]<>|&;\\#*~!=- \n", "$(", "${", "<<", "--", "$X", "\ue000", "\1", "é", "''"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("limits"))


@pytest.mark.parametrize("name", TOO_BIG)
def test_a_command_past_a_limit_is_refused(project, name):
    decision = project.check(TOO_BIG[name], mode="auto")
    assert (decision.verdict, decision.reason) == ("deny", "invalid_arguments")
    assert re.search("more than|grows past|too (deeply|many|tangled)", decision.message)


def test_a_large_here_document_is_only_a_write(project):
    command = "cat <<'EOF' > big.txt\n" + "rm -rf $(x) `y`\n" * 100_000 + "EOF"
    assert project.check(command, mode="accept-edits").allowed


def test_a_long_command_is_read_whole(project):
    command = "echo '" + "한글 é " * 9000 + "'\n" + "ls src # 주석\n" * 900
    assert project.check(command).allowed
    assert project.check(command + "rm README.md").risk == "destructive"


def test_a_word_that_expands_too_far_is_asked_about(project):
    decision = project.check("cat " + "{a,b}" * 20, mode="auto")
    assert (decision.verdict, decision.risk) == ("ask", "unknown")


def mutations(count, seed):
    chance = random.Random(seed)
    commands = [command for section in SECTIONS for command in section.values[1]]
    for _ in range(count):
        words = chance.choice(commands).split(" ")
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(words))
            other = chance.choice(chance.choice([PIECES, chance.choice(commands).split(" ")]))
            changes = [[other], [words[at], other], [words[at] + other], [other + words[at]]]
            words[at : at + 1] = chance.choice(changes)
        yield " ".join(words[: chance.choice([None, None, chance.randint(1, len(words))])])


def test_mangled_commands_never_break_the_analysis():
    for command in mutations(4000, seed=1):
        try:
            assert parts(command)
        except LimitError:
            pytest.fail(f"a short command reached a limit: {command!r}")
