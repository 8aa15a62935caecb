"""Runs a benchmark here and at an earlier commit, with the two taking turns in short bursts.

A ratio moves with the state of the machine, so one from another day proves little either way.
Each side runs its own copy of the benchmark, with the packages that are installed here.
"""

import argparse
import io
import random
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).parents[1]
YOUR_TURN = "\0\n"
SIDE = f"""
import runpy, statistics, sys
from benchmarks import company

measure = company.medians

def in_turns(contestants, rounds):
    size, turns = 200 if rounds >= 200 else 1, []
    for _ in range(rounds // size):
        print({YOUR_TURN!r}, end="", flush=True)
        input()
        turns.append(measure(contestants, size))
    return {{name: statistics.median(turn[name] for turn in turns) for name in contestants}}

company.medians = in_turns
runpy.run_module("benchmarks." + sys.argv.pop(), run_name="__main__")
"""


def python_for(tree: Path, folder: Path) -> Path:
    """An environment of its own, since a hook ignores PYTHONPATH."""
    venv.create(folder, symlinks=True)
    packages = next(folder.glob("lib/*/site-packages"))
    (packages / "side.pth").write_text(f"{tree / 'src'}\n{sysconfig.get_path('purelib')}\n")
    return folder / "bin/python"


def take_turn(label: str, side: subprocess.Popen) -> bool:
    """False once the side has finished."""
    for line in side.stdout:
        if line == YOUR_TURN:
            return True
        print(f"{label:8} {line}", end="")
    if side.wait():
        sys.exit(f"The benchmark failed at {label}.")
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("benchmark", choices=["decisions", "shell", "mcp_proxy", "hook"])
    options = parser.parse_args()
    archive = subprocess.check_output(["git", "archive", options.commit], cwd=ROOT)
    with tempfile.TemporaryDirectory() as temporary:
        earlier = Path(temporary, "earlier")
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(earlier, filter="data")
        waiting, trees = {}, [(options.commit, earlier), ("here", ROOT)]
        random.shuffle(trees)  # whichever goes second tends to get the quicker syncs
        for label, tree in trees:
            python = python_for(tree, Path(temporary, f"env-{len(waiting)}"))
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            side = subprocess.Popen([python, "-c", SIDE, options.benchmark], cwd=tree, **pipes)
            if take_turn(label, side):
                waiting[label] = side
        while waiting:
            for label, side in [*waiting.items()]:
                print(file=side.stdin, flush=True)
                if not take_turn(label, side):
                    del waiting[label]


if __name__ == "__main__":
    main()
