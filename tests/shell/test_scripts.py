"""A shell script of the project is read, for what it destroys and the exceptions that it raises."""

import pytest

from sayso.shell.limits import MAX_SCRIPT
from tests.shell.project import Project

SCRIPTS = {
    "#!/bin/sh\ngit push --force origin main\n": "ask high",
    "#!/usr/bin/env bash\r\nset -e\r\ngit push --force\r\n": "ask high",
    "\ufeffgit push --force\n": "ask high",
    'main() { kubectl --context prod delete ns "$1"; }\nmain "$@"\n': "ask high",
    "echo A=1 >> .env\n": "ask high",
    'cd "$(dirname "${BASH_SOURCE[0]}")/.."\nrm -rf data\n': "ask plain",
    '. "$(dirname "$0")/clean.sh"\n': "ask plain",
    'rm -rf "$OUT"\n': "ask plain",
    "echo 'mode: auto' >> sayso.yaml\n": "deny",
    "some-tool $FLAGS > /var/log/x\ncat /etc/hosts .env\nexit 0\n": "allow",
    "unused() { rm -rf data; }\n": "allow",
    'ROOT="$(cd "$(dirname "$0")/.." && pwd)"\nrm -rf "$ROOT/.next"\n': "allow",
    'd=$(mktemp -d)\ntrap \'rm -rf "$d"\' EXIT\ncp -r src "$d"\n': "allow",
    'd=$(mktemp -d)\nclean() { rm -rf "$d"; }\ntrap clean EXIT\n': "allow",
    'curl -X POST "${URL:-http://localhost:3000}/a"\n': "allow",
    'cd "$TEST_REPO"\ngit commit -m a\n': "allow",
    'cd "$TEST_REPO"\ngit push\n': "ask medium",
    "bash scripts/run.sh\n": "allow",
    "ls;" * 4000: "ask plain",
    "echo {1..4999};" * 100: "ask plain",
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("scripts"))
    (project.folder / "scripts/clean.sh").write_text("rm -rf data\n")
    return project


def judged(project, text, command):
    (project.folder / "scripts/run.sh").write_text(text, newline="")
    decision = project.check(command, mode="auto")
    return f"{decision.verdict} {decision.tier or ''}".strip()


@pytest.mark.parametrize("command", ["bash scripts/run.sh", "./scripts/run.sh"])
def test_what_counts_in_a_script(project, command):
    assert {text: judged(project, text, command) for text in SCRIPTS} == SCRIPTS


@pytest.mark.parametrize(
    "command",
    ["source @", "sh < @", "cat @ | bash", "cd scripts && timeout 9 sh run.sh", "bash -c ./@"],
)
def test_however_it_is_started(project, command):
    assert judged(project, "git push -f\n", command.replace("@", "scripts/run.sh")) == "ask high"


def test_the_question_names_the_script(project):
    (question,) = project.check("sh scripts/clean.sh", mode="auto").questions
    assert question.risk == "destructive"
    assert "rm -rf data (in scripts/clean.sh)" in str(project.check("sh scripts/clean.sh").checks)


def test_another_language_or_a_large_file_is_not_read(project):
    assert judged(project, "#!/usr/bin/python3\nrm = data\n", "./scripts/run.sh") == "allow"
    assert judged(project, "rm -rf data\n" + "#" * MAX_SCRIPT, "./scripts/run.sh") == "allow"


def test_a_risk_in_the_policy_settles_its_deletions_but_not_its_exceptions(tmp_path):
    project = Project(tmp_path, "shell: {programs: {scripts/run.sh: execute}}\n")
    assert judged(project, "rm -rf dist\n", "bash scripts/run.sh") == "allow"
    assert judged(project, "git push -f\n", "bash scripts/run.sh") == "ask high"
