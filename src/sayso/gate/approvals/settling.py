"""Closes the requests that no longer need an answer. That permits nothing by itself."""

import math
from collections.abc import Sequence
from contextlib import suppress

from sayso.approval.requests import Request, State
from sayso.base.errors import SaysoError
from sayso.base.terms import Mode, Verdict
from sayso.core.call import Call, RunState
from sayso.core.decide import decide
from sayso.gate.approvals.requests import spend
from sayso.gate.engine.facts import StoredFacts
from sayso.gate.home import Home
from sayso.gate.project import Project
from sayso.gate.published import PUBLISHED

ENDINGS = {
    "rule": "a new rule covers it",
    "mapping": "the policy now knows what it uses",
    "dialog": "the host's own dialog about it is over",
    "stopped": "its run was stopped",
    "changed": "what it showed has changed, so it is asked afresh",
    "timeout": "nobody answered in time",
}
"""Why a request closed with no answer, by `Request.ending`."""

_SHELL = "shell.execute"


def withdraw(project: Project, request_id: str, ending: str = "dialog") -> bool:
    """Returns whether the request was still open. The call's next try is decided afresh."""
    requests = project.store.requests
    if ending == "dialog":
        project.store.limits.release(project.name, request_id)
    if not requests.is_open(request_id, project.clock()):
        return False
    with project.store.write(project.name):
        request = requests.get(request_id)
        if not (request and request.project == project.name and request.state is State.OPEN):
            return False
        request.ending = ending
        spend(project, request)
        record_closing(project, request)
    return True


def record_closing(project: Project, request: Request) -> None:
    about = {"user": request.user, "agent": request.agent, "summary": request.summary}
    project.record("request_closed", request=request.id, cause=request.ending, **about)


def settle_covered(project: Project, matches: Sequence[str], user: str | None) -> None:
    """Withdraws the requests that new rules with these matches cover. Not under the write lock."""
    home, requests, now = Home.of(project), project.store.requests, project.clock()
    # Only to pick those worth deciding again: a command's rule starts with its program.
    clues = {match.split()[0].rstrip("*") for match in matches}
    for request in requests.open_of(user, now) if user else requests.current(State.OPEN, now):
        if project.policy_source == PUBLISHED and request.project != project.name:
            continue
        if any(clue in each.match for each in request.remember for clue in clues):
            theirs = home.of_request(request)
            with suppress(SaysoError):  # the rule stands, and the request can be answered
                if _is_covered(theirs, request):
                    withdraw(theirs, request.id, "rule")


def _is_covered(project: Project, request: Request) -> bool:
    """It has every rule that "always" would save, or else wider ones for its command."""
    index, now = project.store.rules.index(project.name), project.clock()
    run = RunState("", request.user, request.agent, project.folder, math.inf, stored=False)
    if all(
        any(rule.applies(run, now) for rule in index.exact(each.operation, each.match))
        for each in request.remember
    ):
        return True
    machine = project.machine_for_rules()
    if not (request.details.startswith("$ ") and machine.is_folder(request.cwd)):
        return False
    run, policy = project.store.runs.by_id(project.name, request.asker) or run, project.policy()
    # The call's own mode is not kept. In this one, whatever no rule covers is a question.
    call = Call(_SHELL, {"command": request.details[2:]}, request.cwd, Mode.ASK_ALL)
    case = decide(
        policy, run, call, StoredFacts(project, policy, run, machine=machine), dry_run=True
    )
    settled = {part.text for part in case.parts} - {each.text for each in case.decision.questions}
    asked = {question.text for question in request.questions}
    return case.decision.verdict is not Verdict.DENY and asked <= settled
