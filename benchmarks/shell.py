"""`run.check` on shell commands: its time with and without rules, and how many run unasked."""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from benchmarks.company import medians
from sayso import Decision, Gate, Run

TARGET_MICROSECONDS = 300
RULES = 10_000
LARGE_PROJECT = 200_000
NL2BASH = Path(__file__).resolve().parents[2] / "shared/data/shell/nl2bash-sample.txt"
COMMANDS = Path(__file__).with_name("agent_commands.txt").read_text(encoding="utf-8").splitlines()
FILES = ("README.md", "package.json", "src/app.py", "src/util.py", "tests/test_app.py")


def start(top: Path, rules: int) -> Run:
    folder, home = top / "app", top / f"state-{rules}"
    for name in FILES:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("x\n")
    (folder / "sayso.yaml").write_text("version: 1\nextends: coding\n")
    if not (folder / ".git").exists():
        subprocess.run(["git", "init", "-q", "-b", "feature"], cwd=folder, check=True)
    # They share leading words with the commands but cover none, so both runs do the same work.
    leads = itertools.cycle(["npm run task", "python scripts/job", "make target", "git push fork"])
    where = {"operation": "shell.execute", "project": str(folder)}
    entries = [{"match": f"{next(leads)}{number}*", **where} for number in range(rules)]
    home.mkdir(mode=0o700)
    (home / "approval-rules.json").write_text(json.dumps({"version": 1, "rules": entries}))
    os.chdir(folder)
    return Gate.open(folder / "sayso.yaml", home=home).start("mina", "coder")


def check(run: Run, command: str) -> Decision:
    return run.check("shell.execute", {"command": command.replace("⏎", "\n")})


def median_command(runs: dict[str, Run]) -> dict[str, float]:
    """Each command's own median time, and then the median command."""
    each = [
        medians({name: lambda r=run, c=command: check(r, c) for name, run in runs.items()}, 15)
        for command in COMMANDS
    ]
    return {name: sorted(took[name] for took in each)[len(each) // 2] for name in runs}


def one_off(tool: str, arguments: dict[str, str], home: Path) -> None:
    command = [sys.executable, "-m", "sayso", "check", tool, "--args", json.dumps(arguments)]
    command += ["--user", "mina", "--agent", "coder"]
    environment = os.environ | {"SAYSO_HOME": str(home)}
    subprocess.run(command, env=environment, check=True, capture_output=True)


def shares(run: Run, commands: list[str]) -> str:
    decisions = [check(run, command) for command in commands]
    counts = Counter("unasked" if each.allowed else each.risk or "refused" for each in decisions)
    return ", ".join(f"{count / len(commands):.0%} {name}" for name, count in counts.most_common())


def large_search(run: Run, folder: Path) -> None:
    """The secret file lies deepest, and `grep` itself is timed beside the decision."""
    for number in range(LARGE_PROJECT):
        if number % 10 == 0:
            (below := folder / f"lib/{number // 1000}/{number}").mkdir(parents=True)
        (below / f"{number}.py").touch()
    (below / ".env").write_text("API_KEY=1\n")
    time.sleep(2)  # a folder that has only just changed is listed again each time
    began = time.perf_counter()
    assert not check(run, "grep -rn API_KEY .").allowed
    first = time.perf_counter() - began
    contestants = {
        "again": lambda: check(run, "grep -rn API_KEY ."),
        "grep": lambda: subprocess.run(["grep", "-rl", "API_KEY"], cwd=folder, capture_output=True),
    }
    took = medians(contestants, 3)
    print(
        f"a search of {LARGE_PROJECT:,} files: {first * 1000:.0f} ms at first, then "
        f"{took['again'] / 1000:.0f} ms; grep takes {took['grep'] / 1000:.0f} ms"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        top = Path(temporary).resolve()
        runs = {"none": start(top, 0), "many": start(top, RULES)}
        took = median_command(runs)
        ratio = took["many"] / took["none"]
        print(f"run.check, no rules      {took['none']:7.1f} us  target {TARGET_MICROSECONDS} us")
        print(f"run.check, {RULES:,} rules  {took['many']:7.1f} us  {ratio:.2f} x; target 2")

        home = top / "state-0"
        contestants = {
            "file": lambda: one_off("filesystem.read", {"path": "README.md"}, home),
            "shell": lambda: one_off("shell.execute", {"command": "git status | head"}, home),
        }
        took = medians(contestants, 11)
        ratio = took["shell"] / took["file"]
        print(f"one-off `sayso check`    {took['shell'] / 1000:7.1f} ms  {ratio:.2f} x a file read")

        print(f"{len(COMMANDS)} model-written agent commands: {shares(runs['none'], COMMANDS)}")
        if NL2BASH.exists():
            sample = NL2BASH.read_text(encoding="utf-8").splitlines()
            print(f"{len(sample):,} nl2bash commands: {shares(runs['none'], sample)}")
        large_search(runs["none"], top / "app")


if __name__ == "__main__":
    main()
