"""Policy tests that assert on limits and on filtered results."""

from sayso.base.reading import parse_yaml
from sayso.gate.analysis.policy_tests import run_policy_tests

TESTS = """\
user: dana
agent: assistant
relationships:
  - user:dana manager customer:1
  - user:omar manager customer:1
  - customer:1 customer ticket:7
tests:
"""
REFUND = "tool: refund, args: {customer: 1, amount: 200}"
SEARCH = "tool: ticket.search, expect: allow, result: {hits: [{id: 7}, {id: 8}]}"
CASES = {
    f"{REFUND}, after: [{{times: 2}}], expect: deny, reason: limit_reached": "",
    f"{REFUND}, after: [{{}}], expect: allow": "",
    f"{REFUND}, after: [{{times: 2, ago: 25h}}], expect: allow": "",
    f"{REFUND}, after: [{{times: 2, user: omar}}], expect: allow": "",
    f"{REFUND}, after: [{{times: 2, ago: 23h}}], expect: allow": "past the limit",
    f"{REFUND}, after: [{{args: {{customer: 2}}}}], expect: allow": "an earlier call was refused",
    f"{SEARCH}, filtered: {{hits: [{{id: 7}}]}}": "",
    f"{SEARCH}, filtered: {{hits: []}}": 'got {"hits": [{"id": 7}]}',
    f"{SEARCH}, filtered: withheld": "expected the result",
    "tool: ticket.search, expect: allow, result: oops, filtered: withheld": "",
    f"{REFUND}, expect: allow, result: 1, filtered: 1": "has no `results`",
}


def test_they_pass_and_fail_as_they_should_and_look_nothing_up(shop, tickets):
    shop.extend_policy(
        f"lookups: {{ticket: {{url: '{tickets.url}/{{id}}'}}}}\n"
        "limits: {cap: {operations: [refund], per: user, window: 1d, sum: args.amount, max: 500}}"
    )
    text = TESTS + "".join(f"  - {{{case}}}\n" for case in CASES)
    outcomes = run_policy_tests(parse_yaml(text, str(shop.folder / "tests.yaml")), None)
    for (case, problem), outcome in zip(CASES.items(), outcomes, strict=True):
        assert problem in outcome.detail and bool(problem) == bool(outcome.detail), (case, outcome)
    assert tickets.asked == []
