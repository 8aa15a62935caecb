"""What a policy says about commands: denials, the whitelist, and programs of its own."""

import json
from pathlib import Path

import pytest

from sayso.base.errors import InputError
from sayso.shell.catalogue.lookup import Catalogue
from sayso.shell.patterns import CommandPattern
from tests.shell.project import Project

DENIALS = """\
deny:
  - commands: ["terraform apply*", "npm install*", "git commit --no-verify*", "mytool launch*"]
    reason: not here
  - {commands: ["docker compose up*", "curl*", "pip install*", "rm -rf*"], reason: not here}
"""
DISGUISES = [
    *("@", "CI=1 @", "PATH=x @", "sudo -u root @", "env -i A=1 @", "timeout -s KILL 5 @"),
    *("command @", "exec @", "nohup @ &", "time @", "nice -n 5 @", "/usr/bin/@", "./bin/@", "\\@"),
    *("bash -lc '@'", "eval '@'", "echo '@' | sh", "ls && @", "echo $(@)", "(cd src; @)"),
    *("echo x | xargs @", "find . -exec @ \\;", "watch @", "uv run @", "npx @", "pnpm exec @"),
    *("docker run --rm image @", "ssh build @", "unheard-of-wrapper --fast @", "f() { @; }"),
    *("hatch run @", "git rebase -x '@' main", "tmux new '@'", "@ 'unclosed"),
    *("sudo --unheard-of 1 @", "nix develop -c @", "yarn @", "time { @; }"),
]
SPELLINGS = {
    "terraform -chdir=infra apply": True,
    "terraform $ACTION": True,
    "TERRAFORM apply": True,
    "terraform plan -out apply": False,
    "npm i left-pad": True,
    "npm --prefix web --silent install": True,
    "npm run install": False,
    "git -C src commit -m x --no-verify": True,
    "git commit -nm x": True,
    "git commit --no-ver": True,
    "git commit -m x": False,
    "docker --context a compose -f b.yml up": True,
    "docker-compose up -d": True,
    "docker compose logs up": False,
    "pip3 install x": True,
    "python3 -m pip install x": True,
    "python -c 'import os; os.system(\"pip install x\")'": True,
    "rm -fr a": True,
    "rm a -r -f": True,
    "rm --recursive --force a": True,
    "rm -r a": False,
    "echo curl": False,
    "grep 'terraform apply' README.md": False,
    "which curl": False,
}
PROGRAMS = """\
shell:
  programs:
    mytool: execute
    mytool status: read
    mytool wipe: {risk: destructive, effects: [database-destroy]}
    scripts/release.sh: {risk: execute, effects: [external-change]}
    show: {risk: read, operands: read, takes: {write: -o}}
    cowsay: execute
    "@acme/cli": execute
    git frob: read
    rm: read
    make: read
"""
TAUGHT = {
    "mytool build": ("ask", "execute", []),
    "mytool status -v": ("allow", "read", []),
    "mytool status /etc/hosts": ("ask", "read", []),
    "mytool --fast wipe": ("ask", "destructive", ["database-destroy"]),
    "mytool $WHAT": ("ask", "unknown", []),
    "mytool sayso trust": ("deny", "unknown", []),
    "./scripts/release.sh": ("ask", "execute", ["external-change"]),
    "bash scripts/release.sh": ("ask", "execute", ["external-change"]),
    "show README.md": ("allow", "read", []),
    "show README.md -o out": ("ask", "write", []),
    "npx cowsay@2 hi": ("ask", "execute", []),
    "npx @acme/cli@1 go": ("ask", "execute", []),
    "git frob": ("allow", "read", []),
    "rm README.md": ("ask", "destructive", []),
    "make lint": ("allow", "read", []),
    "make db-drop": ("ask", "destructive", ["database-destroy"]),
}


@pytest.fixture(scope="module")
def denying(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("denying"), DENIALS)


@pytest.fixture(scope="module")
def teaching(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("teaching"), PROGRAMS)


@pytest.mark.parametrize("command", ["terraform apply", "mytool launch", "curl x.test"])
def test_a_denial_cannot_be_dodged(denying, command):
    disguised = [disguise.replace("@", command) for disguise in DISGUISES]
    assert [each for each in disguised if denying.check(each).reason != "policy_denied"] == []


def test_denied_programs_and_paths_stay_denied(tmp_path):
    commands = ["git push*", "npm install*", "kubectl get secret*", "curl*", "terraform plan*"]
    denials = [{"commands": [*commands, "pip install*"]}, {"paths": ["data/**"]}]
    project = Project(tmp_path, f"deny: {json.dumps(denials)}\n")
    dodges = Path(__file__).with_name("dodges.txt").read_text().splitlines()
    assert [each for each in dodges if project.check(each).reason != "policy_denied"] == []


def test_a_denial_fits_every_spelling_and_no_neighbour(denying):
    found = {command: denying.check(command).reason == "policy_denied" for command in SPELLINGS}
    assert found == SPELLINGS


@pytest.mark.parametrize("pattern", ["", "--force", "a | b", "git 'push"])
def test_a_pattern_that_could_never_match_is_refused(pattern):
    with pytest.raises(InputError, match="command pattern"):
        CommandPattern(pattern)


def test_the_whitelist_holds_for_every_part_and_wrapper(tmp_path):
    project = Project(tmp_path, "shell: {allow: [ls, git, timeout]}\n")
    assert project.check("timeout 5 git status && ls").allowed
    for command in ("ls | wc", "nice ls", "timeout 5 cat a", "ls $(pwd)", "$X", "ls 'a"):
        assert project.check(command).reason == "policy_denied", command


@pytest.mark.parametrize("command", TAUGHT)
def test_a_policy_teaches_programs(teaching, command):
    decision = teaching.check(command)
    assert (decision.verdict, decision.risk, decision.exceptions) == TAUGHT[command]


@pytest.mark.parametrize(
    "entry", ["harmless", {"effects": ["force-push"]}, {"risk": "read", "handler": "sed.sed"}, 3]
)
def test_a_bad_entry_is_refused_with_its_fix(entry):
    with pytest.raises(InputError, match="the program `mytool` cannot be used"):
        Catalogue({"mytool": entry})


@pytest.mark.parametrize(
    ("command", "name"),
    [("frob -v x", "frob"), ("git frob x", "git frob"), ("npx @acme/frob@2 x", "@acme/frob")],
)
def test_the_question_says_how_to_teach_a_program_and_that_works(coding, command, name):
    before = coding.run().check("shell.execute", {"command": command})
    quoted = f'"{name}"' if " " in name else name
    assert before.rememberable == command.startswith("npx")
    assert f"`sayso map {quoted} --program --risk R`" in " ".join(before.questions[0].why)
    assert before.questions[0].unmapped == name

    code, said = coding.as_person("map", name, "--program", "--risk", "execute")
    assert code == 0, said
    after = coding.run().check("shell.execute", {"command": command})
    assert (after.risk, after.rememberable, after.questions[0].unmapped) == ("execute", True, "")


def test_a_whole_command_line_is_not_a_program_to_teach(coding):
    before = coding.policy.read_text()
    code, said = coding.as_person("map", "frob | sort", "--program", "--risk", "read")
    assert (code, coding.policy.read_text()) == (2, before)
    assert "is not the name of a program" in said


def test_only_a_person_teaches_a_program(coding):
    before = coding.policy.read_text()
    assert coding.sayso("map", "frob", "--program", "--risk", "read").returncode == 1
    assert coding.policy.read_text() == before
