"""What confining adds to a command, and what a snapshot costs, each beside its yardstick."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from benchmarks.company import medians
from sayso import Gate
from sayso.sandbox import plans, process
from sayso.sandbox.probe import unavailable
from sayso.sandbox.snapshots import Snapshots
from tests.node_tools import npm_package

PEER = "@anthropic-ai/sandbox-runtime", "0.0.83"
COMMAND = ["/bin/bash", "-c", "true"]
SMALL, LARGE, FILES_A_FOLDER = 1_000, 20_000, 20
ROUNDS = int(os.environ.get("SAYSO_BENCH_ROUNDS", 40))


def make_project(folder: Path, files: int) -> None:
    for number in range(files):
        place = number // FILES_A_FOLDER
        file = folder / f"part{place // 30}/module{place}/file{number}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"NUMBER = {number}\n" * 40)
    (folder / "sayso.yaml").write_text("version: 1\nextends: coding\nmode: auto\nsandbox: true\n")
    (folder / ".gitignore").write_text(".env\n")
    (folder / ".env").write_text("TOKEN=x\n")
    git = "git -c gc.auto=0 -c user.name=x -c user.email=x@example.com"
    set_up = f"{git} init -q && {git} add -A && {git} commit -qm Start && sleep 1 && git status -s"
    subprocess.run(set_up, shell=True, cwd=folder, check=True)


def running(words: list[str], folder: Path) -> Callable[[], object]:
    return lambda: subprocess.run(words, cwd=folder, check=True, stdout=subprocess.DEVNULL)


def confining(folder: Path, files: int, state: Path) -> None:
    """The launcher as a process of its own, as a hook starts it, up to the command's status."""
    settings = folder.parent / "peer.json"
    limits = {"denyRead": [".env", "~/.ssh"], "allowWrite": ["."], "denyWrite": ["sayso.yaml"]}
    network: dict[str, list[str]] = {"allowedDomains": [], "deniedDomains": []}
    settings.write_text(json.dumps({"network": network, "filesystem": limits}))
    peer = [f"{npm_package(*PEER)}/node_modules/.bin/srt", "--settings", str(settings)]
    with Gate.open(folder / "sayso.yaml", home=state) as gate, gate.start("you", "coder") as run:
        decision = run.authorize("shell.execute", {"command": "./a.out"}, cwd=folder, sandbox=True)
        assert decision.confinement
        decision.confinement = replace(decision.confinement, changes=False)  # so, no snapshot

        def confined(words: list[str] = COMMAND) -> int:
            plan = plans.prepare(decision)
            return process.start(plan, words, str(folder), stderr=subprocess.DEVNULL).wait()

        first = medians({"first": confined}, 1)["first"] / 1000
        if confined() or not confined(["cat", ".env"]):
            sys.exit("The command was not confined, so these figures would mean nothing.")
        contestants = {
            "plain": running(COMMAND, folder),
            "python": running([sys.executable, "-c", "pass"], folder),
            "sayso": confined,
            "peer": running([*peer, "-c", shlex.join(COMMAND)], folder),
        }
        took = {name: each / 1000 for name, each in medians(contestants, ROUNDS).items()}
    ours, theirs = took["sayso"] - took["plain"], took["peer"] - took["plain"]
    print(
        f"confining, {files:6,} files  {ours:6.1f} ms  {ours / took['python']:.2f} x "
        f"`python -c pass` ({took['python']:.1f} ms), target 2; {PEER[0]} adds {theirs:.0f} ms; "
        f"a run's first command takes {first:.0f} ms"
    )


def snapshotting(folder: Path, state: Path) -> None:
    snapshots, edited = Snapshots(str(state), str(folder)), next(folder.glob("part0/*/*.py"))

    def take() -> object:
        return snapshots.take("benchmark", "", [str(folder)])

    def take_after_an_edit() -> object:
        edited.write_text(os.urandom(8).hex())
        return take()

    first = medians({"first": take}, 1)["first"] / 1000
    status = running(["git", "status", "--porcelain"], folder)
    contestants = {"status": status, "one file edited": take_after_an_edit, "no change": take}
    took = {name: each / 1000 for name, each in medians(contestants, ROUNDS).items()}
    yardstick = took.pop("status")
    for name, each in took.items():
        ratio = f"{each / yardstick:.2f} x `git status` ({yardstick:.1f} ms)"
        print(f"snapshot, {name:15}{each:6.1f} ms  {ratio}, target 3")
    print(f"snapshot, the first      {first:6.0f} ms")


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        top = Path(temporary).resolve()
        if why := unavailable(str(top / "state")):
            sys.exit(f"This machine cannot confine a command: {why}")
        for files in (SMALL, LARGE):
            make_project(folder := top / f"of-{files}" / "project", files)
            confining(folder, files, top / "state")
        snapshotting(folder, top / "state")


if __name__ == "__main__":
    main()
