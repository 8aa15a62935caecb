"""shfmt parses the same text on its own. Whatever it sees run must be in our analysis."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from sayso.base.terms import Risk
from tests.shared_data import SHARED_DATA, needs_shared_data
from tests.shell.support import parts
from tests.shell.test_cases import SECTIONS, WITH_RULES

needs_shfmt = pytest.mark.skipif(not shutil.which("shfmt"), reason="needs shfmt")

# Places where a parser can overlook a command. `@` stands for one.
HIDING_PLACES = Path(__file__).with_name("hiding_places.txt").read_text("utf-8").splitlines()


def nodes(tree):
    if isinstance(tree, dict):
        yield tree
    if isinstance(tree, dict | list):
        for child in tree.values() if isinstance(tree, dict) else tree:
            yield from nodes(child)


def literal(parts):
    """A word's text, if it has no expansions."""
    pieces = []
    for part in parts:
        if part["Type"] == "DblQuoted":
            pieces.append(literal(part.get("Parts", [])))
        elif part["Type"] == "Lit":
            pieces.append(None if set("\\*?[{~") & set(part["Value"]) else part["Value"])
        else:
            plain = part["Type"] == "SglQuoted" and not part.get("Dollar")
            pieces.append(part.get("Value", "") if plain else None)
    return None if None in pieces else "".join(pieces)


def seen_by_shfmt(commands):
    """Each command that it can parse, with the names of its programs. One process reads many."""
    script = "\n".join(commands) + "\n"
    done = subprocess.run(["shfmt", "--to-json"], input=script.encode(), capture_output=True)
    if done.returncode:
        half = len(commands) // 2
        return seen_by_shfmt(commands[:half]) | seen_by_shfmt(commands[half:]) if half else {}
    on_line = [command for command in commands for _ in command.split("\n")]
    seen = {command: set() for command in commands}
    functions = set()
    for node in nodes(json.loads(done.stdout)):
        if node.get("Type") == "FuncDecl":
            functions.add((on_line[node["Pos"]["Line"] - 1], node["Name"]["Value"]))
        is_call = node.get("Type") == "CallExpr" and node.get("Args")
        if is_call and (name := literal(node["Args"][0]["Parts"])):
            seen[on_line[node["Pos"]["Line"] - 1]].add(name.rpartition("/")[2])
    for command, name in functions:  # its body is what runs
        seen[command].discard(name)
    return seen


def compare(commands):
    """What is missing from analyses that we call known, and how many were compared."""
    ours = {command: parts(command) for command in commands}
    known = [each for each in ours if all(part.risk is not Risk.UNKNOWN for part in ours[each])]
    theirs = {}
    for start in range(0, len(known), 100):
        theirs |= seen_by_shfmt(known[start : start + 100])
    lost = {
        command: names - {name for part in ours[command] for name in part.programs}
        for command, names in theirs.items()
    }
    return {command: names for command, names in lost.items() if names}, len(theirs)


@needs_shfmt
def test_no_command_is_missed_in_our_own_cases():
    commands = [command for section in SECTIONS for command in section.values[1]]
    missing, compared = compare(commands + [case["command"] for case in WITH_RULES])
    assert missing == {}
    assert compared > 1000


@needs_shfmt
@pytest.mark.parametrize("place", HIDING_PLACES)
def test_a_command_is_found_wherever_it_hides(place):
    command = place.replace("@", "unlink a").replace("⏎", "\n")
    assert "unlink" in seen_by_shfmt([command])[command]
    assert any("unlink" in part.programs for part in parts(command))


@needs_shfmt
@needs_shared_data
def test_no_command_is_missed_in_nl2bash_and_none_crashes():
    commands = (SHARED_DATA / "shell/nl2bash-sample.txt").read_text(encoding="utf-8").splitlines()
    missing, compared = compare(commands)
    assert missing == {}
    assert compared > 2000
