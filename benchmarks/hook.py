"""The installed hook, as a whole process with its synced record, against `python -c pass`."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.company import medians
from sayso.approval.requests import Person
from sayso.gate.admin.trust import accept
from sayso.gate.project import Project
from sayso.hosts.hooks import residents
from sayso.policy.loading import read_policy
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
        event = {
            "hook_event_name": "PreToolUse",
            "session_id": "benchmark",
            "cwd": str(folder),
            "permission_mode": "default",
            "tool_name": "Bash",
            "tool_input": {"command": COMMAND},
            "tool_use_id": "call-1",
        }

        def process(command: str, **variables: str) -> Callable[[], object]:
            """Through a shell, as a host starts it."""
            return lambda: subprocess.run(
                ["/bin/sh", "-c", command],
                input=json.dumps(event).encode(),
                env=environment | variables,
                cwd=folder,
                check=True,
                capture_output=True,
            )

        bare = process(f"{shlex.quote(sys.executable)} -c pass")
        try:
            alone = process(hook, SAYSO_RESIDENT="off")
            alone()
            report("no resident process", medians({"bare": bare, "hook": alone}, ROUNDS_ALONE), 9)
            process(hook)()
            while not list(Path(residents.resident_folder(state)).glob("*.sock")):
                time.sleep(0.05)
            report("installed hook", medians({"bare": bare, "hook": process(hook)}, ROUNDS), 1.3)
        finally:
            residents.stop(state)
        decisions = project.store.records.scan(project.name, Filter(events=["decision"]))
        verdicts = [record["verdict"] for record in decisions]
        if set(verdicts) != {"allow"} or len(verdicts) < ROUNDS + ROUNDS_ALONE:
            sys.exit("Not every call was allowed and recorded, so these figures mean nothing.")


def report(name: str, took: dict[str, float], target: float) -> None:
    bare, hook = took["bare"] / 1000, took["hook"] / 1000
    ratio = f"{hook / bare:.2f} x `python -c pass` ({bare:.1f} ms)"
    print(f"{name:20} {hook:6.1f} ms  {ratio}, target {target}")


if __name__ == "__main__":
    main()
