"""Targets that are put together from several arguments."""

import pytest

from tests.data.support import load_error

CASES = [
    ({"owner": "acme", "repo": "web"}, "allowed"),
    ({"owner": "acme", "repo": 7}, "allowed"),
    ({"owner": "acme", "repo": "vault"}, "not_related"),
    ({"owner": "acme/web", "repo": "docs"}, "no_target"),
    ({"owner": "acme", "repo": "web/docs"}, "no_target"),
    ({"owner": "acme", "repo": ""}, "no_target"),
    ({"owner": "acme ", "repo": "web"}, "no_target"),
    ({"owner": "acme", "repo": ".."}, "no_target"),
    ({"owner": "acme", "repo": "*"}, "no_target"),
    ({"owner": "acme", "repo": ["web"]}, "no_target"),
    ({"owner": "acme", "repo": True}, "no_target"),
    ({"owner": "acme"}, "no_target"),
]


def test_each_argument_is_one_piece_of_the_id(shop):
    repos = ("acme/web", "acme/7", "acme/web/docs", "acme/", "acme/..")
    shop.relate(*(f"user:dana reader repo:{name}" for name in repos))
    run = shop.run()
    assert [(args, run.check("issue.read", args).reason) for args, _ in CASES] == CASES
    assert run.check("issue.read", CASES[0][0]).summary == "issue.read repo:acme/web"


def test_a_redacted_piece_stays_out_of_the_record(shop):
    shop.extend_policy("    redact: [repo]\n")
    shop.relate("user:dana reader repo:acme/takeover")
    assert shop.run().authorize("issue.read", {"owner": "acme", "repo": "takeover"})
    assert "takeover" not in str(shop.records("decision"))


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ('"{owner}{repo}"', "no mark separates"),
        ('"{owner}x{repo}"', "no mark separates"),
        ('"{owner}/{repo"', "one argument in each"),
        ('"{owner}/{}"', "one argument in each"),
        ('"{owner}/{repos[]}"', "one argument in each"),
        ('"{owner}#{repo}"', "cannot hold `#`"),
        ('"{owner}/{rep}"', "did you mean `repo`"),
    ],
)
def test_a_slip_stops_the_load(shop, written, cause):
    shop.extend_policy("    input: {properties: {owner: {}, repo: {}}}\n")
    shop.edit_policy('"{owner}/{repo}"', written)
    assert cause in load_error(shop)
