"""What lies below a folder. cases/below.txt has the commands; these need a tree of their own."""

import os
import random
import shlex
import subprocess
import time

import pytest

from sayso.core.call import Call
from sayso.gate import folder_index
from sayso.gate.backend import RunSpec
from sayso.gate.engine.engine import Engine
from sayso.gate.project import Project as OpenProject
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


def test_a_secret_is_found_behind_any_ordinary_number_of_files(project):
    for number in range(6000):
        (project.folder / f"docs/{number}").touch()
    (deep := project.folder / "src/a/b/c").mkdir(parents=True)
    (deep / ".env").write_text("DEEP_KEY=1\n")
    assert project.check("grep -rn DEEP_KEY .").verdict == "ask"
    assert project.check("grep -rn TODO .").allowed


@pytest.mark.parametrize("command", ["grep -r TODO .", "find -L . -name a", "zsh -c 'cat **/*.md'"])
def test_a_look_that_is_cut_short_is_a_question(project, monkeypatch, command):
    monkeypatch.setattr(folder_index, "MOST_ENTRIES", 20)
    assert project.check(command, mode="auto").verdict == "ask"
    assert project.check("grep -r TODO src").allowed


def test_a_second_look_lists_only_the_folders_that_changed(project, monkeypatch):
    time.sleep(0.06)  # a listing is kept only once its folder's clock has moved on
    assert project.check("grep -r NEW_KEY .").allowed
    listed, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda folder: listed.append(folder) or scandir(folder))
    (project.folder / "src/.env").write_text("NEW_KEY=1\n")
    assert project.check("grep -r NEW_KEY .").verdict == "ask"
    assert listed == [f"{project.folder}/src"]


SEARCHES = {
    "-e TODO": "allow",
    "-e PRIVATE": "ask",
    "-i -e private": "ask",
    "-l -e PRIVATE": "allow",
    "--glob *.py -e PRIVATE": "allow",
    "--hidden -e API_KEY": "allow",
    "--hidden --no-ignore -e API_KEY": "ask",
}


def test_a_hosts_search_tool_is_judged_as_ripgrep_is(project):
    engine = Engine(OpenProject.open(project.folder / "sayso.yaml", project.home))
    run = engine.start(RunSpec(user="mina", agent="coder", cwd=str(project.folder)))
    for options, verdict in SEARCHES.items():
        words = ("rg", *options.split(), "--", ".")
        call = Call("filesystem.read", {"path": "."}, str(project.folder), search=words)
        assert engine.check(run, call).verdict == verdict, options
        assert project.check(shlex.join(words)).verdict == verdict, options
