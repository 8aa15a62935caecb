"""Setting the clock back revives no rule, key or web session, and ends none that was live."""

import time

import pytest

from sayso.base.clock import timestamp
from sayso.gate.admin import keys, sign_ins
from sayso.gate.admin.rules import add_rules, drafts_of
from sayso.gate.home import Home
from tests.store.conftest import database_url, engine, on_postgres  # noqa: F401
from tests.store.support import WRITE
from tests.workspace import PERSON


@pytest.mark.usefixtures("engine")
@pytest.mark.parametrize(
    ("step", "lifetime", "is_live"), [(30, 20, False), (7200, 20, False), (7200, 9000, True)]
)
def test_p10_what_had_expired_stays_expired(hr, monkeypatch, step, lifetime, is_live):
    monkeypatch.setattr(sign_ins, "SESSION_LIFETIME", lifetime)
    project = hr.project()
    [draft] = drafts_of(hr.run().check(*WRITE).remember, "dana", "assistant")
    add_rules(project, [draft | {"expires": timestamp(time.time() + lifetime)}], PERSON, "test")
    secret = keys.make_key(project, "app", PERSON, lifetime=lifetime)[1]
    session = sign_ins.SignIns(project, "origin").start("dana", "link", (), "")
    project.clock = lambda: time.time() + step
    project.record("note")

    for _ in ("before a write has met the step", "and after"):
        project = hr.project()
        assert bool(keys.find_key(project, secret)) is is_live
        assert bool(keys.key_anywhere(Home.of(project), secret)) is is_live
        assert bool(sign_ins.SignIns(project, "origin").holder(session)) is is_live
        assert hr.run().check(*WRITE).allowed is is_live
