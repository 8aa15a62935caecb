"""What agents can do about exceptions: request and verify them, and, as leaders, use a grant."""

import hashlib

from sayso.approval.requests import Person, Request, State
from sayso.audit.redaction import Redactor
from sayso.base.clock import timestamp
from sayso.base.errors import InputError, RefusedError
from sayso.base.terms import Approval, Risk
from sayso.core.approval import holds_open
from sayso.core.call import RunState
from sayso.core.decision import Question, Raised
from sayso.core.grants import Grant
from sayso.gate.approvals.approvers import may_answer
from sayso.gate.approvals.requests import approve, new_request, record_exceptions, request_for
from sayso.gate.approvals.roster import is_unanswerable
from sayso.gate.approvals.telling import requested_message
from sayso.gate.backend import ExceptionRequest, RunHandle
from sayso.gate.engine.facts import consent_of
from sayso.gate.engine.runs import fresh
from sayso.gate.project import Project
from sayso.policy.compiled import ExceptionKind

MAX_TEXT = 2000


class Exceptions:
    """An agent's identity is its run's. Nothing here takes a name for who is asking."""

    def __init__(self, project: Project, most_open_requests: int | None) -> None:
        self._project = project
        self._store = project.store
        self._most_open_requests = most_open_requests

    def request(self, handle: RunHandle, kind: str, target: str, reason: str) -> ExceptionRequest:
        project, run, wanted = self._project, self._live(handle), self._kind(kind, target, reason)
        identity = "\0".join((run.user, run.holder, kind, target))
        binding = hashlib.sha256(identity.encode()).hexdigest()
        why = (f"{kind}: {wanted.description or 'an exception'}",)
        raised = (Raised(kind, target, wanted.tier),)
        question = Question(f"exception {kind} for {target}", Risk.WRITE, why, raised)
        request = new_request(project, project.policy(), run, binding, [question])
        request.named, request.subjects = True, [target]
        request.reason = Redactor(self._store.key).text(reason)
        request.unanswerable = is_unanswerable(project, request)
        with self._store.write(project.name):
            now = self._settled()
            return self._told(request_for(project, request, run, now, self._most_open_requests))

    def is_open(self, handle: RunHandle, kind: str, target: str, agent: str | None) -> bool:
        """Checking does not use it up. `agent` names another of the user's, to test its claim."""
        project, wanted = self._project, self._kind(kind, target, agent or "")
        with self._store.write(project.name):
            now, run = self._settled(), fresh(project, handle)
            holder = agent or run.holder
            raised = Raised(kind, target, wanted.tier)
            found = self._store.requests.openings(project.name, run.user, holder, kind, target, now)
            found += [
                (request, request.expires)
                for request in self._store.requests.current(State.APPROVED, now, project.name)
                if (request.user, request.agent) == (run.user, holder)
                and raised in request.exceptions
            ]
            consents = (consent_of(project, request, now, expires) for request, expires in found)
            policy = project.policy()
            is_open = run.live(now) and any(holds_open(c, raised, policy, now) for c in consents)
            about = {"type": kind, "target": target, "holder": holder, "open": is_open}
            project.record("exception_checked", user=run.user, agent=run.agent, run=run.id, **about)
        return is_open

    def waiting(self, handle: RunHandle) -> list[ExceptionRequest]:
        """A leader sees its user's team. Any other agent sees only its own."""
        run, project = self._live(handle), self._project
        found = self._store.requests.current(State.OPEN, project.clock(), project.name)
        return [self._told(request) for request in found if _sees(run, request)]

    def approve(self, handle: RunHandle, request_id: str) -> ExceptionRequest:
        project = self._project
        if (request := self._store.requests.get(request_id)) and _sees(handle.run, request):
            # Loads the policy and the relationships that it needs, before the lock is taken.
            self._grant_for(handle.run, request, project.clock())
        with self._store.write(project.name):
            now = self._settled()
            run, request = fresh(project, handle), self._store.requests.get(request_id)
            problem = self._standing_problem(run, request, now)
            if request and not problem:
                if grant := self._grant_for(run, request, now):
                    request.grant = grant.id
                    approve(project, request, run.agent, Approval.GRANT)
                    proof = {"agent": run.agent, "grant_ref": grant.id, "by": grant.granted_by}
                    record_exceptions(project, "exception_approved", request, **proof)
                    return self._told(request)
                problem = "no live grant covers all of this request; it is escalated to a person"
                if request.needed > 1:
                    problem = f"no grant stands in for {request.needed} people; it is escalated"
                self._escalate(run, request, problem)
            elif request and request.project == project.name:
                record_exceptions(
                    project, "exception_refused", request, agent=run.agent, cause=problem
                )
        raise RefusedError(problem)

    def escalate(self, handle: RunHandle, request_id: str, reason: str) -> ExceptionRequest:
        _check_texts(reason)
        with self._store.write(self._project.name):
            now = self._settled()
            run, request = fresh(self._project, handle), self._store.requests.get(request_id)
            problem = self._standing_problem(run, request, now, own_is_fine=True)
            if request and not problem:
                self._escalate(run, request, Redactor(self._store.key).text(reason))
                return self._told(request)
        raise RefusedError(problem)

    def _settled(self) -> float:
        return self._store.timeline.settle(self._project.name, self._project.clock())

    def _standing_problem(
        self, run: RunState, request: Request | None, now: float, *, own_is_fine: bool = False
    ) -> str:
        agent = self._project.policy().agent(run.agent)
        if not run.live(now):
            return "the run is over"
        if not (run.leader and agent and agent.leader):
            return "only a person, or a leader under a grant, answers a request"
        if request is None or request.project != self._project.name or not _sees(run, request):
            return "there is no such request for an exception"
        if (state := request.state_at(now)) is not State.OPEN:
            return f"the request is no longer open: it is {state}"
        if run.agent in request.askers and not own_is_fine:
            return "a leader cannot approve its own request, or that of its own child run"
        return ""

    def _grant_for(self, run: RunState, request: Request, now: float) -> Grant | None:
        project = self._project
        policy = project.policy()
        usable = (
            grant
            for grant in self._store.grants.all(project.name)
            if grant.grantee == run.agent
            and request.risk is not Risk.DESTRUCTIVE
            and request.needed == 1
            and grant.covers_all(request.questions, policy, now)
            # Nobody can grant what they could not answer themselves.
            and may_answer(project, Person(grant.granted_by, grant.channel), request)
        )
        return max(usable, key=lambda grant: grant.expires, default=None)

    def _escalate(self, run: RunState, request: Request, cause: str) -> None:
        request.escalated = True
        self._store.requests.save(request)
        record_exceptions(
            self._project, "exception_escalated", request, agent=run.agent, cause=cause
        )

    def _live(self, handle: RunHandle) -> RunState:
        project = self._project
        run, now = fresh(project, handle), self._store.timeline.now(project.name, project.clock())
        if not run.live(now) or not project.policy().agent(run.agent):
            raise RefusedError("the run is over")
        return run

    def _kind(self, name: str, target: str, text: str) -> ExceptionKind:
        _check_texts(name, target, text)
        kind = self._project.policy().known_exception(name)
        if not target.strip():
            raise InputError("an exception needs a target", "name the branch, path or object")
        return kind

    def _told(self, request: Request) -> ExceptionRequest:
        state = request.state_at(self._project.clock())
        message = requested_message(self._project, request) if state is State.OPEN else ""
        return ExceptionRequest(
            request=request.id,
            state=state,
            user=request.user,
            agent=request.agent,
            tier=request.tier,
            exceptions=request.exceptions,
            summary=request.summary,
            reason=request.reason,
            expires=timestamp(request.expires),
            escalated=request.escalated,
            message=message,
        )


def _sees(run: RunState, request: Request) -> bool:
    mine = run.leader or request.agent == run.holder
    return bool(request.exceptions) and request.user == run.user and mine


def _check_texts(*texts: str) -> None:
    for text in texts:
        if len(text) > MAX_TEXT:
            raise InputError(f"a target or a reason has at most {MAX_TEXT:,} characters")
        if "\0" in text or text.encode(errors="replace").decode() != text:
            raise InputError("a target or a reason must be plain text")
