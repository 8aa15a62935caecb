"""Commands that are too big to follow are refused, and odd text is never let through."""

import random
import re
import tracemalloc

import pytest

from sayso.shell import budget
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
    "many braces": "echo {1..4999};" * 100,
    "braces on a long word": "echo {1..4999}" + "x" * 150_000,
    "braces on a long variable": f"a={'x' * 150_000}; echo {{1..4999}}$a",
    "many globs": "touch a{1..4000};" + "ls *;" * 2000,
    "copies of a variable": "a=xxxxxxxx;" + "a=$a$a;" * 17 + "b=$a$a;" * 400,
    "a variable of many words": 'a="x ";' + 'a="$a$a";' * 13 + "echo $a;" * 2000,
    "a repeated format": f"printf {'x' * 150_000}%s {{1..4000}}",
    "cuts of a variable": f"a={'x' * 1000}; echo " + "${a##*y*y} " * 15_000,
    "a script in a loop": f"for i in {{1..300}}; do sed '{'s/a/b/;' * 20_000}' a; done",
    "deep paths": "cat {1..4000}/" + "a/" * 400,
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


def test_a_long_word_is_refused_before_its_copies_are_made(project):
    tracemalloc.start()
    decision = project.check(TOO_BIG["braces on a long word"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert decision.reason == "invalid_arguments"
    assert peak < 20_000_000


def test_work_that_is_not_counted_is_stopped_by_the_clock(project, monkeypatch):
    assert project.check("ls;" * 500).allowed
    monkeypatch.setattr(budget, "MAX_SECONDS", 0)
    assert project.check("ls;" * 500).reason == "invalid_arguments"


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
