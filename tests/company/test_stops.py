"""Nothing gets round the stop switch, and it stops nobody else."""

import threading

import pytest

from sayso import Gate
from sayso.base.errors import RefusedError
from sayso.gate.admin.stops import Target, resume, stop, stops_in
from sayso.gate.backend import RunSpec
from sayso.gate.engine.engine import Engine
from sayso.gate.engine.runs import StoppedError
from sayso.gate.home import Home
from sayso.gate.library.adapters import unowned_run
from tests.company.company import READ, WRITE, admin_of
from tests.server.serving import eventually
from tests.workspace import PERSON

STOPS = {
    "user": (Target(user="dana"), {"dana/assistant", "dana/lead"}),
    "agent": (Target(agent="lead"), {"dana/lead", "mina/lead"}),
    "all": (Target(), {"dana/assistant", "dana/lead", "mina/assistant", "mina/lead"}),
}
EVERYBODY = sorted(STOPS["all"][1])


def gate_of(name, wait=0):
    return Gate(Engine(Home.open().published(name)), wait=wait)


@pytest.mark.parametrize("name", STOPS)
def test_a_stop_ends_those_runs_and_starts_no_more(company, name):
    (target, stopped), gate = STOPS[name], gate_of("hr")
    runs = {who: gate.start(*who.split("/")) for who in EVERYBODY}
    children = {who: run.child("assistant") for who, run in runs.items()}
    unstored = {
        who: unowned_run(gate, RunSpec(user=user, agent=agent, stored=False))
        for who in EVERYBODY
        for user, agent in [who.split("/")]
    }
    elsewhere = gate_of("sales").start("dana", "lead")
    assert all(run.authorize(*READ).allowed for run in [*runs.values(), *unstored.values()])

    assert stop(company["hr"], admin_of("hr"), target) == 2 * len(stopped)

    assert elsewhere.authorize(*READ).allowed
    for who in EVERYBODY:
        held = runs[who], children[who], unstored[who], gate.attach(runs[who].token)
        reasons = {decide(*READ).reason for run in held for decide in (run.authorize, run.check)}
        assert reasons == {"stopped" if who in stopped else "allowed"}
    for who in stopped:
        with pytest.raises(StoppedError):
            gate.start(*who.split("/"))
        for parent in (runs[who], unstored[who]):
            with pytest.raises(StoppedError):
                parent.child("assistant")

    assert resume(company["hr"], admin_of("hr"), target) == []
    for who in stopped:
        assert runs[who].authorize(*READ).reason == "stopped"
        assert unstored[who].authorize(*READ).allowed
        assert gate.start(*who.split("/")).authorize(*READ).allowed


def test_a_stopped_agent_cannot_be_started_as_a_child(company):
    stop(company["hr"], PERSON, Target(agent="assistant"))
    with pytest.raises(StoppedError):
        gate_of("hr").start("dana", "lead").child("assistant")


def test_a_stop_ends_a_waiting_call_and_closes_its_request(company):
    run, decided = gate_of("hr", wait=60).start("dana", "assistant"), []
    waiter = threading.Thread(target=lambda: decided.append(run.authorize(*WRITE)))
    waiter.start()
    [asked] = eventually(lambda: company.records("hr", "decision"))
    stop(company["hr"], PERSON, Target(user="dana"))
    waiter.join(30)
    assert decided[0].reason == "stopped"
    [closed] = company.records("hr", "request_closed")
    assert (closed["request"], closed["cause"]) == (asked["request"], "stopped")


def test_resuming_lifts_only_the_stop_that_it_names(company):
    for target in (Target(user="dana"), Target()):
        stop(company["hr"], PERSON, target, "leak")
    with pytest.raises(RefusedError, match="no stop for the user mina"):
        resume(company["hr"], PERSON, Target(user="mina"))
    resume(company["hr"], PERSON, Target())
    assert [(each.user, each.note) for each in stops_in(company["hr"], PERSON)] == [
        ("dana", "leak")
    ]


def test_anybody_stops_from_the_command_line_and_only_a_person_resumes(hr):
    call = ("authorize", READ[0], "--args", '{"employeeId": 100, "period": "2026-H1"}')
    call += ("--user", "dana", "--agent", "assistant")
    assert hr.sayso("stop", "--user", "").returncode == 2
    assert hr.sayso("stop", "--agent", "assistant").returncode == 0
    assert hr.json(*call)["reason"] == "stopped"
    assert "needs a person" in hr.sayso("resume", "--agent", "assistant").stderr
    assert hr.as_person("resume", "--agent", "assistant")[0] == 0
    assert hr.json(*call)["reason"] == "allowed"
