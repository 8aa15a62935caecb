"""The installed hook, as a whole process with its synced record, against `python -c pass`.

Then what confining adds to a command that takes no snapshot: in the hook, and in starting it.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.company import medians
from sayso.approval.requests import Person
from sayso.gate.admin.trust import accept
from sayso.gate.project import Project
from sayso.hosts.hooks import residents
from sayso.policy.loading import read_policy
from sayso.sandbox.probe import unavailable
from sayso.store.records import Filter

COMMAND = "git status --short && grep -rn TODO src | head -20"
ROUNDS, ROUNDS_ALONE = 200, 25


def set_up(folder: Path, environment: dict[str, str]) -> tuple[Project, str]:
    for words in (["init", "--preset", "coding"], ["install", "claude"]):
        command = [sys.executable, "-m", "sayso", *words]
        subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    project = Project.open(folder / "sayso.yaml", environment["SAYSO_HOME"])
    accept(project, read_policy(project.policy_file), Person("you", "terminal"))
    settings = json.loads(Path(environment["HOME"], ".claude/settings.json").read_text())
    return project, settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder, state = Path(temporary, "project"), f"{temporary}/state"
        (folder / "src").mkdir(parents=True)
        environment = {"HOME": temporary, "PATH": os.environ["PATH"], "SAYSO_HOME": state}
        project, hook = set_up(folder, environment)
        script = f"{temporary}/.claude/sayso/confine"

        def process(words: list[str], session: str = "", **variables: str) -> Callable[[], object]:
            event = {
                "hook_event_name": "PreToolUse",
                "session_id": session,
                "cwd": str(folder),
                "permission_mode": "default",
                "tool_name": "Bash",
                "tool_input": {"command": "true" if session == "confined" else COMMAND},
            }
            variables |= {"CLAUDE_CODE_SESSION_ID": session, "CLAUDE_CODE_SHELL_PREFIX": script}
            return lambda: subprocess.run(
                words,
                input=json.dumps(event | {"tool_use_id": os.urandom(8).hex()}).encode(),
                env=environment | variables,
                cwd=folder,
                check=True,
                capture_output=True,
            )

        # Through a shell, as a host starts it. Claude puts its prefix before a hook as well.
        bare = process(["/bin/sh", "-c", f"{shlex.quote(sys.executable)} -c pass"])
        plain, prefixed = ["/bin/sh", "-c", hook], ["/bin/sh", "-c", shlex.join([script, hook])]
        ways = {"": plain} | ({} if unavailable(state) else {", confining": prefixed})
        try:
            for way, words in ways.items():
                alone = process(words, "alone", SAYSO_RESIDENT="off")
                alone()
                took = medians({"bare": bare, "hook": alone}, ROUNDS_ALONE)
                report(f"no resident process{way}", took, 9)
            process(plain, "resident")()
            while not list(Path(residents.resident_folder(state)).glob("*.sock")):
                time.sleep(0.05)
            for way, words in ways.items():
                took = medians({"bare": bare, "hook": process(words, "resident")}, ROUNDS)
                report(f"installed hook{way}", took, 1.3)
            if len(ways) > 1:
                text = f"true && eval true < /dev/null && pwd -P >| {temporary}/cwd"
                steps = {
                    "confined": (prefixed, [script, text]),
                    "plain": (plain, ["bash", "-c", text]),
                }
                both = {
                    name: partial(in_turn, [process(words, "confined") for words in pair])
                    for name, pair in steps.items()
                }
                took = medians({"bare": bare, **both}, ROUNDS // 2)
                report("confining adds", took | {"hook": took["confined"] - took["plain"]}, 2)
        finally:
            residents.stop(state)
        decisions = list(project.store.records.scan(project.name, Filter(events=["decision"])))
        verdicts = [record["verdict"] for record in decisions]
        if set(verdicts) != {"allow"} or len(verdicts) < ROUNDS + ROUNDS_ALONE:
            sys.exit("Not every call was allowed and recorded, so these figures mean nothing.")
        if len(ways) > 1 and sum(bool(record.get("sandbox")) for record in decisions) < ROUNDS:
            sys.exit("The commands were not confined, so these figures mean nothing.")


def in_turn(steps: list[Callable[[], object]]) -> None:
    for step in steps:
        step()


def report(name: str, took: dict[str, float], target: float) -> None:
    bare, hook = took["bare"] / 1000, took["hook"] / 1000
    ratio = f"{hook / bare:.2f} x `python -c pass` ({bare:.1f} ms)"
    print(f"{name:31} {hook:6.1f} ms  {ratio}, target {target}")


if __name__ == "__main__":
    main()
