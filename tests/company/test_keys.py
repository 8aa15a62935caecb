"""Keys for one purpose, and their rotation."""

import pytest

from sayso.base.errors import InputError, RefusedError
from sayso.gate.admin.keys import find_key, live_keys, revoke_key, rotate_key
from sayso.gate.admin.runs import live_runs, start_with_key
from sayso.gate.backend import RunSpec
from sayso.server.rate_limits import RateLimits
from tests.company.company import admin_of
from tests.workspace import PERSON

SLIPS = {
    "a source without its purpose": {"sources": ("workday",)},
    "users on a key that sees everybody": {"can": ("runs", "audit"), "users": ("dana",)},
    "leaders without runs": {"can": ("policy",), "leaders": True},
    "an unknown purpose": {"can": ("run",)},
}


@pytest.mark.parametrize("name", SLIPS)
def test_a_limit_that_would_not_hold_is_refused(company, name):
    with pytest.raises(InputError):
        company.key("hr", **SLIPS[name])
    assert live_keys(company["hr"], PERSON) == []


def test_a_rotated_secret_works_for_the_overlap_and_its_runs_go_on(company):
    project, old = company["hr"], company.key("hr", lifetime=3600)
    key, began = find_key(project, old), project.clock()
    start_with_key(project, key, RunSpec(user="dana", agent="assistant"))
    rotated, new = rotate_key(project, "app", key, 60)
    assert rotated.expires == key.expires  # or a key that expires could keep itself alive
    for holder in (key, find_key(project, old)):
        with pytest.raises(RefusedError, match="replaced already"):
            rotate_key(project, "app", holder, 60)
    project.clock = lambda: began + 90
    assert find_key(project, old) is None
    assert len(live_runs(project, find_key(project, new))) == 1
    renewed, newest = rotate_key(project, "app", admin_of("hr"), 60)
    assert renewed.expires == pytest.approx(began + 90 + 3600)
    assert revoke_key(project, "app", PERSON) == 1
    assert find_key(project, new) is find_key(project, newest) is None


def test_a_key_rotates_no_other(company):
    key = find_key(company["hr"], company.key("hr"))
    company.key("hr", "other")
    with pytest.raises(RefusedError, match="not a key"):
        rotate_key(company["hr"], "other", key, 0)


def test_a_rate_limit_takes_a_burst_and_then_its_rate():
    now = [0.0]
    rates = RateLimits(4, lambda: now[0])
    assert [rates.wait_for("a") for _ in range(22)] == [0] * 20 + [0.25, 0.25]
    assert rates.wait_for("b") == 0
    now[0] = 1
    assert [rates.wait_for("a") for _ in range(5)] == [0, 0, 0, 0, 0.25]
