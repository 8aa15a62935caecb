"""The real gate against the reference, on random policies, relationships, runs and calls."""

import shutil
from collections import Counter

from sayso.base.terms import Reason, Tier
from tests.reference.scenario import Scenario
from tests.reference.seeds import seeds


def test_decisions_agree(tmp_path):
    seen = Counter()
    for seed in seeds(60):
        folder = tmp_path.resolve() / str(seed)
        for outcome in Scenario(seed, folder).play(steps=100):
            seen.update(outcome[1:])
        shutil.rmtree(folder)
    approvals = ["MODE_APPROVED", "RULE_APPROVED", "HUMAN_APPROVED"]
    modelled = [reason for reason in Reason if reason not in ("stopped", "tool_changed")]
    modelled += ["a lookup failed", "a lookup answered"]
    assert [each for each in (*modelled, *Tier, *approvals) if not seen[each]] == [], seen
