"""Runs the fuzz targets without atheris: on their seeds, and on what the fuzzers have found."""

import pytest

from tests.fuzz.seeds import SEEDS, WORDS
from tests.fuzz.targets import TARGETS

CONDITION = "model\n schema 1.1\ntype user\ncondition c(a: int) {"

FINDS = {
    "model: quotes that never close": CONDITION + '\\"' * 400_000,
    "handoff: a program and a closing bracket": "next:\n- x make )",
    "handoff: a prompt with no command": "```\noutput\n$ ",
    "patch: a tab before the path": "*** Add File: \t../x",
    "rules: a number that is saved as Infinity": '{"version": 1, "rules": [1e999]}',
}


@pytest.mark.parametrize("name", TARGETS)
def test_seeds(name):
    seeds = SEEDS[name]()[:50]
    assert seeds and WORDS[name]
    for seed in seeds:
        for text in (seed, seed[: len(seed) // 2], seed[len(seed) // 2 :]):
            TARGETS[name](text)


@pytest.mark.parametrize("find", FINDS)
def test_finds(find):
    TARGETS[find.partition(":")[0]](FINDS[find])
