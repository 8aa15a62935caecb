"""Two replicas and three projects on PostgreSQL, under load."""

import json
import os
import subprocess
import threading
from contextlib import ExitStack

import pytest

from sayso.gate.admin.records import Filter, RecordReader
from sayso.gate.engine.integrity import verify_record
from tests.company.company import READ, Company, text_of
from tests.postgres import shared_server
from tests.server.serving import eventually, serving
from tests.workspace import PERSON, SAYSO

PROJECTS = ("hr", "sales", "legal")
CALL = {"tool": READ[0], "args": READ[1]}


@pytest.fixture
def replicas(workspace):
    url = shared_server().new_database()
    company = Company(*PROJECTS[:2], url=url)
    with ExitStack() as stack:
        stack.callback(company.home.close)
        env = {"SAYSO_DATABASE_URL": url}
        servers = [stack.enter_context(serving(workspace, "--published", env=env)) for _ in "ab"]
        company.add(PROJECTS[2])  # it needs no restart
        yield company, servers, env


class Load:
    """A caller for each project on each replica. It keeps every decision that it was given."""

    def __init__(self, servers, keys):
        self.decisions = {name: [] for name in keys}
        self._done = threading.Event()
        self._threads = [
            threading.Thread(target=self._call, args=(server.gate(key), self.decisions[name]))
            for server in servers
            for name, key in keys.items()
        ]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        eventually(lambda: all(self.decisions.values()))
        return self

    def __exit__(self, *_):
        self._done.set()
        for thread in self._threads:
            thread.join()

    def _call(self, gate, decisions):
        run = gate.start("mina", "assistant")
        while not self._done.wait(0.005):
            decisions.append(run.authorize(*READ))


def test_a_publish_a_rollback_and_a_stop_decide_the_next_call_on_both(replicas):
    company, servers, _ = replicas
    keys = {name: company.key(name) for name in PROJECTS}
    staff = company.key("hr", "staff", can=("policy", "stop"))
    runs = [server.gate(keys["hr"]).start("dana", "assistant") for server in servers]
    frozen = {"policy": {"path": "/ci/sayso.yaml", "text": text_of("hr", frozen=True).text}}

    def reasons():
        return {run.authorize(*READ).reason for run in runs}

    with Load(servers, keys) as load:
        for turn in range(6):
            assert reasons() == {"allowed"}
            servers[turn % 2].call("POST /v1/policy", staff, frozen).raise_for_status()
            assert reasons() == {"policy_denied"}
            servers[turn // 3].call("POST /v1/policy/rollback", staff, {}).raise_for_status()
        assert reasons() == {"allowed"}
        servers[0].call("POST /v1/stops", staff, {"all": True}).raise_for_status()
        assert reasons() == {"stopped"}

    assert all(d.allowed for name in PROJECTS[1:] for d in load.decisions[name])
    digest, stopped = None, False
    for record in company.records("hr"):  # so no call in flight slipped through either
        if record["event"] == "policy_published":
            digest = record["policy"]
        stopped |= record["event"] == "stopped"
        if record["event"] == "decision":
            assert record["policy"] == digest and (record["reason"] == "stopped") == stopped
    assert all(verify_record(company[name]).ok for name in PROJECTS)


def test_a_follower_misses_nothing_when_a_replica_is_killed(replicas, workspace):
    company, (first, second), env = replicas
    keys, output = {name: company.key(name) for name in PROJECTS}, workspace.folder / "siem.jsonl"
    audit = os.environ | {"SAYSO_KEY": company.key("hr", "siem", can=("audit",))}

    def lines():
        return output.read_text().split("\n")[:-1]

    def follow(server, after):
        command = [*SAYSO, "audit", "export", "--follow", "--after", str(after)]
        with output.open("a") as file:
            return subprocess.Popen([*command, "--server", server.address], env=audit, stdout=file)

    with ExitStack() as stack:
        with Load([first, second], keys) as load:
            stack.callback((follower := follow(first, 0)).kill)
            eventually(lambda: len(lines()) > 30)
            first.kill()
            with serving(workspace, "--published", env=env, port=first.port):
                seen = len(lines())
                eventually(lambda: len(lines()) > seen)  # the same follower, on a new replica
                follower.kill()
                follower.wait()
            follower = follow(second, json.loads(lines()[-1])["seq"])
            stack.callback(follower.wait)
            stack.callback(follower.kill)
        eventually(lambda: lines() == list(RecordReader(company["hr"], PERSON).export(Filter())))
    followed = {json.loads(line)["id"] for line in lines()}
    assert {each.id for each in load.decisions["hr"] if each.allowed} <= followed


def test_past_its_rate_a_run_and_its_children_wait_and_others_do_not(company, workspace):
    with serving(workspace, "--published", "--rate-limit", 1) as server:
        gate = server.gate(company.key("hr"))
        run, other = (gate.start(user, "assistant") for user in ("dana", "mina"))
        child = run.child("assistant")
        eventually(lambda: server.call("POST /v1/check", run.token, CALL).status_code == 429)
        replies = [server.call("POST /v1/check", child.token, CALL) for _ in range(3)]
        assert "1" in {reply.headers.get("retry-after") for reply in replies}
        assert any("too many requests" in run.authorize(*READ).message for _ in range(3))
        assert other.authorize(*READ).allowed
        run.end()
