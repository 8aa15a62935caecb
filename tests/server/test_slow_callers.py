"""On a server, slow work holds neither the event loop nor the lock, and is confirmed afterwards."""

import asyncio
import threading

import pytest

from sayso.gate.admin.keys import make_key, revoke_key
from sayso.gate.admin.relationships import remove_rows
from sayso.gate.engine import engine
from sayso.gate.engine.remote_calls import UnknownKeyError
from sayso.gate.remote import wire
from sayso.relations.relationship import Relationship
from sayso.server.api import calls
from sayso.server.api.endpoint import Asked
from sayso.server.service import Service
from sayso.server.settings import Settings
from tests.store.support import READ
from tests.workspace import PERSON


@pytest.fixture
def service(hr):
    return Service(hr.project(), Settings(public_url="http://localhost"))


def authorize(service, run, key="", *, is_small=True):
    served = service.served(service.project.name)
    return calls.authorize(Asked(service, served, run._handle, key, is_small), wire.ToolCall(*READ))


@pytest.fixture
def held(monkeypatch):
    """Holds each of dana's decisions once it is made, until `go` is set."""
    decided, go, decide = threading.Event(), threading.Event(), engine.decide

    def slowly(policy, run, *arguments, **options):
        case = decide(policy, run, *arguments, **options)
        if run.user == "dana":
            decided.set()
            assert go.wait(30)
        return case

    monkeypatch.setattr(engine, "decide", slowly)
    yield decided, go
    go.set()


def test_one_user_s_many_slow_calls_hold_up_nobody_and_miss_no_revocation(hr, service, held):
    (decided, go), dana, mina = held, hr.run(), hr.run("mina")

    async def scenario():
        slow = asyncio.gather(*(authorize(service, dana, is_small=False) for _ in range(70)))
        await asyncio.to_thread(decided.wait, 30)
        assert (await asyncio.wait_for(authorize(service, mina), 20))["verdict"] == "allow"
        remove_rows(hr.project(), [Relationship("user:dana", "head", "org:eng")], "pat")
        go.set()
        return await slow

    assert {ruling["reason"] for ruling in asyncio.run(scenario())} == {"not_related"}


def test_a_key_revoked_between_deciding_and_committing_vouches_for_nothing(hr, service, held):
    (decided, go), run = held, hr.run()
    secret = make_key(hr.project(), "app", PERSON)[1]

    async def scenario():
        call = asyncio.ensure_future(authorize(service, run, secret, is_small=False))
        await asyncio.to_thread(decided.wait, 30)
        revoke_key(hr.project(), "app", PERSON)
        go.set()
        await call

    with pytest.raises(UnknownKeyError):
        asyncio.run(scenario())
    assert hr.records("decision") == []


def test_the_event_loop_never_reads_the_store(hr, service, monkeypatch):
    run, readers = hr.run(), set()
    connection = type(service.project.store.database.connect(to_write=False))
    rows = connection.rows
    monkeypatch.setattr(
        connection, "rows", lambda *a: readers.add(threading.current_thread()) or rows(*a)
    )

    async def scenario():
        return [(await authorize(service, run))["verdict"] for _ in range(3)]

    assert asyncio.run(scenario()) == ["allow"] * 3
    assert readers and threading.main_thread() not in readers
