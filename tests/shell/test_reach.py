"""What lies below a folder. cases/below.txt has the commands; these need a tree of their own."""

import random
import subprocess

import pytest

from sayso.shell.evaluate.search_literals import needles
from tests.shell.project import Project

PIECES = [
    *("a", "b", "c", "ab", "abc", "1", ".", "*", "+", "?", "|", "(", ")", "^", "$", "[", "]"),
    *("{0}", "{0,1}", "{", "}", "[ab]", "[^a]", "[]a]", "[|]", "[[:alpha:]]", "[\\]", "(?:", "\\"),
    *("\\|", "\\(", "\\)", "\\?", "\\+", "\\{0\\}", "\\b", "\\w", "\\.", "\\1", "\\x61"),
]


@pytest.mark.parametrize("dialect", ["-G", "-E", "-P"])
def test_every_line_that_grep_prints_holds_a_needle(dialect):
    chance, telling = random.Random(dialect), 0
    lines = ("".join(chance.choices("aabbcc1|()[]?*\\", k=chance.randrange(5))) for _ in range(900))
    text = "\n".join(lines)
    for _ in range(600):
        pattern = "".join(chance.choices(PIECES + PIECES[:5] * 3, k=chance.randint(1, 7)))
        if "" in (wanted := needles(pattern)):
            continue
        command = ["grep", dialect, "-e", pattern]
        printed = subprocess.run(command, input=text, capture_output=True, text=True).stdout
        telling += bool(printed)
        missed = [line for line in printed.splitlines() if not any(n in line for n in wanted)]
        assert not missed, (pattern, wanted)
    assert telling > 20


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_the_question_names_the_secret_file(project):
    assert "read web/.env.local" in str(project.check("grep -rn STRIPE .").checks)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp949"])
def test_a_secret_is_found_however_it_was_saved(project, encoding):
    (project.folder / "src/.env").write_text("# 설정\r\nDB_PASSWORD=1\r\n", encoding=encoding)
    assert project.check("grep -r DB_PASSWORD src").verdict == "ask"


def test_a_link_to_a_secret_or_a_chain_of_links_is_followed(project):
    (project.folder / "src/notes.txt").symlink_to("../.env")
    (project.folder / "tests/manual").symlink_to("../docs")
    (project.folder / "data/again").symlink_to(".")
    for folder, verdict in {"src": "ask", "tests": "ask", "data": "allow"}.items():
        assert project.check(f"grep -r hunter {folder}").allowed
        assert project.check(f"grep -R hunter {folder}").verdict == verdict


def test_a_link_that_the_command_makes_is_followed(project):
    assert project.check("ln -s ../.env src/n && grep -r a src", mode="accept-edits").allowed
    assert not project.check("ln -s ../.env src/n && grep -R a src", mode="accept-edits").allowed


def test_installed_packages_raise_no_question(project):
    (packages := project.folder / "src/.venv").mkdir()
    (packages / "cacert.pem").write_text("TODO\n")
    (packages / "python").symlink_to("/usr/bin/python3")
    assert project.check("grep -R TODO src").allowed
