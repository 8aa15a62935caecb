"""How often real agents' shell commands are stopped. They are only judged, and never run.

    python -m benchmarks.transcripts OWNER/NAME=CLONE ...

Each clone is a public repository that keeps its agents' transcripts on the branch below.
"""

import argparse
import hashlib
import json
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from sayso import Answer, ApprovalRequest, Gate
from sayso.policy.starters import initial_text

BRANCH = "entire/checkpoints/v1"
TRANSCRIPTS, COMMANDS = 150, 700
TARGETS = {"ask": 22, "accept-edits": 12, "auto": 7}
ROOT, HOME = "{ROOT}", "{HOME}"


class Sample(NamedTuple):
    files: list[str]
    commands: list[tuple[str, str]]
    """Each with the folder that it ran in."""


def git(clone: str | Path, *arguments: str) -> str:
    done = subprocess.run(["git", "-C", clone, *arguments], capture_output=True, check=False)
    return done.stdout.decode(errors="replace")


def shell_calls(transcript: str) -> Iterator[tuple[str, str]]:
    """Claude Code's and Codex's, each with its folder. The first has no command."""
    folder = ""
    for line in transcript.split("\n"):
        if folder and not re.search('"(Bash|exec_command|shell_command|turn_context)"', line):
            continue
        try:
            row = json.loads(line)
            payload, message = row.get("payload") or {}, row.get("message") or {}
        except (ValueError, AttributeError):
            continue
        if (named := row.get("cwd") or payload.get("cwd")) and named != folder:
            yield "", (folder := named)
        if payload.get("name") in ("exec_command", "shell_command"):
            given = json.loads(payload["arguments"])
            yield given.get("cmd") or given.get("command"), given.get("workdir") or folder
        for block in message.get("content") or ():
            if isinstance(block, dict) and block.get("name") == "Bash":
                yield block["input"].get("command"), folder


def sample_of(clone: str) -> Sample:
    listed = git(clone, "ls-tree", "-r", BRANCH).splitlines()
    blobs = sorted({row.split()[2] for row in listed if row.endswith("/full.jsonl")})
    found: dict[str, str] = {}
    for blob in blobs[:TRANSCRIPTS]:
        calls = list(shell_calls(git(clone, "cat-file", "blob", blob)))
        root = calls[0][1] if calls else ""
        for command, folder in calls:
            if command and root and f"{folder}/".startswith(f"{root}/"):
                text = re.sub(rf"{re.escape(root)}(?![\w.-])", ROOT, command)
                text = re.sub(r"/(?:Users|home)/[\w.-]+", HOME, text)
                found.setdefault(text, ROOT + folder[len(root) :])
    first = sorted(found, key=lambda text: hashlib.sha256(text.encode()).digest())[:COMMANDS]
    files = git(clone, "ls-tree", "-rz", "--name-only", "HEAD").split("\0")[:-1]
    return Sample(files, [(text, found[text]) for text in first])


def make_project(folder: Path, name: str, clone: str, files: list[str]) -> None:
    """Empty files under the repository's names, with its remote, on a feature branch."""
    for file in files:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).touch()
    (folder / ".gitignore").write_text(git(clone, "show", "HEAD:.gitignore"))
    git(folder, "init", "-q", "-b", "feature/work")
    git(folder, "remote", "add", "origin", f"https://github.com/{name}.git")
    git(folder, "add", "-A")
    git(folder, "-c", "user.name=x", "-c", "user.email=x@example.com", "commit", "-qm", "Start")


def stops(folder: Path, sample: Sample, mode: str, sandbox: bool) -> list[dict[str, Any]]:
    """What became of each command, with a person who answers "always" wherever it is offered."""
    asked: list[ApprovalRequest] = []

    def person(request: ApprovalRequest) -> Answer:
        asked.append(request)
        return Answer.always() if request.rememberable else Answer.no()

    (folder / "sayso.yaml").write_text(f"{initial_text('coding')}\nmode: {mode}\n")
    options: dict[str, Any] = {"sandbox": True} if sandbox else {}
    outcomes = []
    with (
        tempfile.TemporaryDirectory(dir=folder.parent) as state,
        Gate.open(folder / "sayso.yaml", home=state, approver=person) as gate,
        gate.start("mina", "coder", cwd=folder) as run,
    ):
        for text, cwd in sample.commands:
            command = text.replace(ROOT, str(folder)).replace(HOME, os.environ["HOME"])
            where = cwd.replace(ROOT, str(folder))
            decision = run.authorize("shell.execute", {"command": command}, cwd=where, **options)
            why = [f"{q.text[:80]}: {'; '.join(q.why)}" for each in asked for q in each.questions]
            outcomes.append(
                {
                    "command": text,
                    "stopped": bool(asked) or not decision.allowed,
                    "tier": asked[0].tier if asked else None,
                    "always": [rule.match for each in asked for rule in each.remember],
                    "sandbox": decision.to_dict().get("sandbox"),
                    "why": why or [decision.message],
                }
            )
            asked.clear()
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", metavar="OWNER/NAME=CLONE")
    parser.add_argument("--mode", action="append", choices=TARGETS)
    parser.add_argument("--no-sandbox", action="store_true")
    parser.add_argument("--work", type=Path, required=True, help="a folder outside the temp folder")
    options = parser.parse_args()
    work = options.work.resolve()
    (work / "home").mkdir(parents=True, exist_ok=True)
    os.environ["HOME"] = str(work / "home")
    samples = {}
    for name, clone in (each.split("=", 1) for each in options.clones):
        folder = work / "home" / name.replace("/", "-")
        kept = work / f"{folder.name}.json"
        if not kept.exists():
            sample = sample_of(clone)
            make_project(folder, name, clone, sample.files)
            kept.write_text(json.dumps(sample))
        samples[folder] = Sample(*json.loads(kept.read_text()))
    for mode in options.mode or TARGETS:
        each = {f.name: stops(f, s, mode, not options.no_sandbox) for f, s in samples.items()}
        every = [outcome for outcomes in each.values() for outcome in outcomes]
        (work / f"{mode}.jsonl").write_text("".join(json.dumps(o) + "\n" for o in every))
        apart = ", ".join(f"{name} {share(outcomes):.1f}" for name, outcomes in each.items())
        high = 100 * sum(outcome["tier"] == "high" for outcome in every) / len(every)
        print(
            f"{mode:12} {share(every):4.1f} stops in 100, of {len(every):,};"
            f" target {TARGETS[mode]}; high tier {high:.1f} ({apart})"
        )


def share(outcomes: list[dict[str, Any]]) -> float:
    return 100 * sum(outcome["stopped"] for outcome in outcomes) / len(outcomes)


if __name__ == "__main__":
    main()
