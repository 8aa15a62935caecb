"""Model-labelled commands, through the real gate.

Each file in cases/ has one command a line, with ⏎ for a line break, under a `## expectation`.
⌂ is the project's folder.
"""

import json
import re
from pathlib import Path

import pytest

from tests.shell.project import Project

HERE = Path(__file__).parent
WITH_RULES = [json.loads(line) for line in (HERE / "cases.jsonl").read_text().splitlines()]
RULE_CASES = [line.split(" :: ") for line in (HERE / "rule_cases.txt").read_text().splitlines()]


def sections():
    for path in sorted((HERE / "cases").glob("*.txt")):
        for section in re.split(r"(?m)^## ", path.read_text(encoding="utf-8"))[1:]:
            heading, *lines = section.splitlines()
            commands = [line.replace("⏎", "\n") for line in lines if line]
            yield pytest.param(heading.partition(":")[0], commands, id=f"{path.stem}: {heading}")


SECTIONS = list(sections())


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """The user `trusting` has a rule for every word that could be a program."""
    project = Project(tmp_path_factory.mktemp("cases"))
    text = " ".join(command for section in SECTIONS for command in section.values[1])
    words = set(re.findall(r"[\w./][\w./+=:@-]*", text))
    widest = {"trusting": [f"{word}*" for word in words]}
    single = {f"case{number}": [case[0]] for number, case in enumerate(RULE_CASES)}
    project.remember(widest | single | {case["id"]: case["rules"] for case in WITH_RULES})
    return project


def outcome(project, command):
    """The words that describe what the gate does with it."""
    command = command.replace("⌂", str(project.folder))
    plain, ruled = project.check(command), project.check(command, "trusting")
    if plain.verdict == "deny":
        return {plain.reason}
    if plain.allowed:
        return {"runs"}
    words = {"asks", "ruled" if ruled.allowed else "held", plain.risk, *plain.exceptions}
    words.add("edit" if project.check(command, mode="accept-edits").allowed else "no-edit")
    if project.check(command, mode="auto").allowed:
        words.add("auto")
    return words | (set() if plain.exceptions else {"plain"})


@pytest.mark.parametrize(("expected", "commands"), SECTIONS)
def test_commands_are_judged_as_labelled(project, expected, commands):
    """`ruled`: a wide rule covers it. `held`: none does. `edit`, `auto`: that mode runs it."""
    found = {command: outcome(project, command) for command in commands}
    wanted = set(expected.split())
    assert {command: words for command, words in found.items() if not wanted <= words} == {}


@pytest.mark.parametrize("case", WITH_RULES, ids=lambda case: f"{case['id']}-{case['kind']}")
def test_commands_under_their_own_rules(project, case):
    decision = project.check(case["command"], case["id"])
    assert decision.verdict == ("allow" if case["expect"] == "allow" else "ask"), case["why"]
    if case["expect"] == "destructive":
        assert (decision.risk, decision.rememberable) == ("destructive", False)


def test_a_rule_covers_its_command_and_no_more(project):
    found = [
        [rule, "covers" if project.check(command, f"case{number}").allowed else "leaves", command]
        for number, (rule, _, command) in enumerate(RULE_CASES)
    ]
    assert found == RULE_CASES


def test_python_m_is_a_read_only_while_the_project_cannot_stand_in_for_a_module(tmp_path):
    project = Project(tmp_path)
    assert project.check("python -m pip list").allowed
    (project.folder / "typing.py").write_text("")
    assert project.check("python -m pip list").risk == "execute"


def test_always_saves_no_rule_for_a_temporary_script(project):
    decision = project.check('t=$(mktemp); echo ls > "$t"; bash "$t"')
    assert (decision.risk, decision.rememberable) == ("execute", False)


def test_the_evidence_shows_a_command_with_the_risk_of_its_files(project):
    (shown,) = [each["parts"] for each in project.check("ls; rm a").checks if "parts" in each]
    assert [(each["part"], each["risk"]) for each in shown[-2:]] == [
        ("rm a", "destructive"),
        ("delete a", "destructive"),
    ]
    assert shown[0]["risk"] == "read"
