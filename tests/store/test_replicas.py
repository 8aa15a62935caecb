"""Two real `sayso serve` processes on one PostgreSQL."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest

from sayso.store.people import People, Ticket
from tests.postgres import shared_server
from tests.server.serving import eventually, serving
from tests.store.support import READ, WRITE, verification

PUBLIC = "http://localhost:8443"  # as behind a load balancer; nothing connects to it


@pytest.fixture
def replicas(on_postgres, hr):
    with serving(hr, "--public-url", PUBLIC) as one, serving(hr, "--public-url", PUBLIC) as other:
        yield one, other


@pytest.fixture
def answer(replicas, hr):
    """dana answers on a replica's inbox, having signed in before."""
    session = Ticket("dana", time.time() + 3600, {"origin": PUBLIC})
    secret = People(hr.project().store.database).issue("session", session, time.time())
    headers = {"origin": PUBLIC, "cookie": f"sayso-session-8443={secret}"}
    return lambda replica, request, choice="once": replica.http.post(
        f"/requests/{request}/answer", data={"choice": choice}, headers=headers
    )


def test_what_happens_on_one_replica_binds_both(replicas, answer, hr):
    one, other = replicas
    key = one.key()
    here = one.gate(key).start("dana", "assistant")
    there = other.gate(key).attach(here.token)

    def reasons():
        return {run.authorize(*READ).reason for run in (here, there)}

    request = here.authorize(*WRITE).request
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(here.authorize, *WRITE, wait=90, resumes=request)
        eventually(lambda: len(hr.records("decision")) == 2)
        assert answer(other, request).status_code == 303
        assert waiting.result().approval == "HUMAN_APPROVED"
    assert answer(one, request).status_code == 409

    again = there.authorize(*WRITE)
    assert again.verdict == "ask"
    answer(one, again.request, "always")
    there.authorize(*WRITE, resumes=again.request)
    assert {run.authorize(*WRITE).approval for run in (here, there)} == {"RULE_APPROVED"}

    row = {"user": "user:dana", "relation": "head", "object": "org:eng"}
    assert reasons() == {"allowed"}
    for replica, change, reason in ((one, "remove", "not_related"), (other, "add", "allowed")):
        assert replica.call("POST /v1/relationships", key, {change: [row]}).is_success
        assert reasons() == {reason}
    there.end()
    assert reasons() == {"run_ended"}


def test_a_killed_replica_and_a_crashed_database_lose_nothing(replicas, answer, hr):
    doomed, survivor = replicas
    key, stop = survivor.key(), threading.Event()
    token = survivor.gate(key).start("dana", "assistant").token
    acknowledged, answered = [], []

    def keep_calling(replica, run, call):
        while not stop.is_set():
            decision = run.authorize(*call)
            if decision.id:
                acknowledged.append(decision)
            else:
                assert not decision.allowed
                time.sleep(0.05)
            if decision.verdict == "ask":
                with suppress(httpx.TransportError):
                    if answer(replica, decision.request).status_code == 303:
                        answered.append(decision.request)

    def let_approvals_be_spent():
        start = len(acknowledged)
        eventually(lambda: sum(d.approval == "HUMAN_APPROVED" for d in acknowledged[start:]) >= 5)

    # All the writers make the same call, so they race for each approval.
    clients = [
        (replica, replica.gate(key).attach(token), call)
        for replica in replicas
        for call in (READ, WRITE, WRITE)
    ]
    with ThreadPoolExecutor(len(clients)) as pool:
        load = [pool.submit(keep_calling, *client) for client in clients]
        try:
            for mishap in (shared_server().restart, doomed.kill, shared_server().restart):
                let_approvals_be_spent()
                mishap()
            let_approvals_be_spent()
        finally:
            stop.set()
        for client in load:
            client.result()

    decisions = hr.records("decision")
    verdicts = {record["id"]: record["verdict"] for record in decisions}
    assert all(verdicts.get(decision.id) == decision.verdict for decision in acknowledged)
    approved = [record for record in decisions if record["approval"] == "HUMAN_APPROVED"]
    spent = Counter(c["request"] for record in approved for c in record["checks"] if "request" in c)
    assert len(spent) >= 20 and set(spent.values()) == {1}
    assert {record["request"] for record in hr.records("request_answered")} >= {*spent, *answered}
    assert verification(hr.project()).ok
    assert shared_server().password not in doomed.log() + survivor.log()
