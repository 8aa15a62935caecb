"""Model-labelled commands about destinations, secrets, scratch files and tiers, through the gate.

calls.txt has one command a line under `## expectation mode: kind`. `A :: B` is the command B,
after a person has answered "always" to A.
"""

import json
import re
from pathlib import Path

import pytest

from tests.core.calls import Shop, without_settings

HERE = Path(__file__).parent
CASES = [json.loads(line) for line in (HERE / "calls.jsonl").read_text().splitlines()]
SECTIONS = [
    each.splitlines() for each in re.split(r"(?m)^## ", (HERE / "calls.txt").read_text())[1:]
]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        top = tmp_path_factory.mktemp("calls")
        without_settings(patch, top)
        yield Shop(top)


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['id']}-{case['kind']}")
def test_a_case_is_judged_as_labelled(shop, case):
    assert case["expect"] in shop.outcomes(case["command"], case["mode"], case.get("after_always"))


@pytest.mark.parametrize("section", SECTIONS, ids=lambda section: section[0])
def test_other_programs_of_each_kind(shop, section):
    expected, mode = section[0].partition(":")[0].split()
    wrong = []
    for line in filter(None, section[1:]):
        always, _, command = line.replace("⏎", "\n").rpartition(" :: ")
        if expected not in (found := shop.outcomes(command, mode, always)):
            wrong.append(f"{line} -> {' '.join(sorted(found))}")
    assert not wrong, "\n".join(wrong)
