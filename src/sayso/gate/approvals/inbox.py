"""Where a person sees requests and answers them, on whichever human channel."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sayso.approval import phrases
from sayso.approval.approver import Answer, ApprovalRequest
from sayso.approval.requests import Person, Request, State
from sayso.base.errors import RefusedError
from sayso.base.terms import Approval, Tier
from sayso.base.text import shortened
from sayso.gate.admin.rules import save_rules
from sayso.gate.approvals.approvers import may_answer
from sayso.gate.approvals.quorum import add_yes
from sayso.gate.approvals.requests import approve, files_have_changed, record_exceptions
from sayso.gate.approvals.settling import ENDINGS, record_closing, settle_covered
from sayso.gate.project import Project

_LONGEST_NOTE = 2000
_ONE_OF_SEVERAL = "partly_approved"


class Inbox:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._store = project.store

    def show(self, request_id: str, person: Person) -> ApprovalRequest:
        """Makes the phrase, if the tier has one. Any phrase shown before is void."""
        with self._writing():
            request = self._store.requests.get(request_id)
            # An application's approver picks its person only when it answers.
            problem = self._problem(request, person, any_person=person.channel == "approver")
            if request and not problem:
                return view_of(request, self._new_phrase(request, person))
        raise RefusedError(problem)

    def answer(
        self, request_id: str, person: Person, answer: Answer, passkey: dict[str, Any] | None = None
    ) -> Request:
        """`passkey` is an assertion that the caller has verified for exactly this request.

        A request that needs several people stays open until the last yes, or the first no.
        """
        with self._writing():
            request = self._store.requests.get(request_id)
            if request and _is_late_no(request, person, answer):
                request.state, request.spent, request.ending = State.OPEN, False, ""
            problem = self._problem(request, person)
            if request and not problem:
                problem = self._apply(request, person, answer, passkey)
        # Raised out here, or the refusal's record and the burnt phrase would be rolled back.
        if problem or request is None:
            raise RefusedError(problem)
        if answer.choice == "always" and request.remember:
            settle_covered(self._project, [each.match for each in request.remember], request.user)
        return request

    @contextmanager
    def _writing(self) -> Iterator[None]:
        project = self._project
        with self._store.write(project.name):
            self._store.timeline.settle(project.name, project.clock())
            yield

    def _problem(self, request: Request | None, person: Person, *, any_person: bool = False) -> str:
        if request is None or request.project != self._project.name:
            return "there is no such request"
        if not any_person and not may_answer(self._project, person, request):
            others = f"the policy names others than {person.name} to answer this request"
            return others if person.owns_state else "there is no such request"
        state = request.state_at(self._project.clock())
        cause = ENDINGS.get(request.ending, f"it is {state}")
        return "" if state is State.OPEN else f"the request is no longer open: {cause}"

    def _new_phrase(self, request: Request, person: Person) -> str | None:
        if request.tier not in (Tier.LOW, Tier.MEDIUM):
            return None
        key, now, requests = self._store.key, self._project.clock(), self._store.requests

        def claim(nonce: str) -> bool:
            return requests.claim_nonce(request.run, phrases.keyed(key, request.run, nonce))

        phrase = phrases.new_phrase(request, now, claim)
        challenge = phrases.challenge_for(key, request, _viewer(person), phrase, now)
        if request.needed > 1:
            request.challenges[_viewer(person)] = challenge
        else:
            request.challenge = challenge
        requests.save(request)
        return phrase

    def _apply(
        self, request: Request, person: Person, answer: Answer, passkey: dict[str, Any] | None
    ) -> str:
        """Returns why the answer does not settle the request, if it does not."""
        if answer.timed_out and request.needed > 1:  # one person's absence is not everybody's
            return "nobody answered here in time; the request stays open for the others"
        if answer and request.has_yes_from(person.name):
            return f"{person.name} has said yes already; the next yes must be somebody else's"
        if answer.timed_out:
            self._time_out(request)
        elif answer.choice == "no":
            request.note = shortened(answer.text.strip(), _LONGEST_NOTE)
            self._close(request, State.REJECTED, person)
        elif request.tier is Tier.HIGH:
            if passkey and takes_passkey(request):
                self._approve(request, person, assertion=passkey)
            else:
                self._close(request, State.PERSON_MUST_RUN, person)
        elif request.tier is not Tier.PLAIN:
            return self._confirm(request, person, answer)
        elif answer.choice == "phrase":
            return "this request takes yes or no, not a phrase"
        elif answer.choice == "always" and not request.remember:
            return "this call cannot be remembered; allow it once instead"
        else:
            # The yes is void then, and the call is asked about again. A rule would let it through.
            if answer.choice == "always" and not files_have_changed(self._project, request):
                save_rules(self._project, request, person)
            self._approve(request, person)
        return ""

    def _confirm(self, request: Request, person: Person, answer: Answer) -> str:
        key, now = self._store.key, self._project.clock()
        typed = answer.text if answer.choice == "phrase" else ""
        request.challenge = request.challenges.pop(_viewer(person), request.challenge)
        if phrases.is_right(key, request, _viewer(person), typed, now):
            nonce = phrases.nonce_of(typed) if request.tier is Tier.MEDIUM else None
            self._approve(request, person, nonce=nonce)
            return ""
        request.challenge = None
        self._store.requests.save(request)
        cause = "that is not the phrase that was shown, or its time is up; the request stays open"
        record_exceptions(self._project, "exception_refused", request, cause=cause, by=person.name)
        return cause

    def _approve(self, request: Request, person: Person, **proof: Any) -> None:
        project, passkey = self._project, "assertion" in proof
        if request.needed > 1 and not add_yes(project, request, person, passkey=passkey):
            request.challenge = None
            self._store.requests.save(request)
            self._record_answer(request, person, **proof)
            return
        request.passkey = passkey and all(yes.passkey for yes in request.yeses)
        approve(project, request, request.everybody_who_approved() or person.name, Approval.HUMAN)
        who = {"by": person.name, "channel": person.channel}
        proof["approved_by"] = request.approved_by or None
        self._record_answer(request, person)
        record_exceptions(
            self._project, "exception_approved", request, agent="human", **who, **proof
        )

    def _close(self, request: Request, state: State, person: Person) -> None:
        request.move_to(state)
        request.by, request.expires = person.name, self._project.clock() + request.lifetime
        self._store.requests.save(request)
        self._record_answer(request, person)
        record_exceptions(self._project, "exception_refused", request, cause=state, by=person.name)

    def _time_out(self, request: Request) -> None:
        request.move_to(State.EXPIRED)
        request.ending, request.note = "timeout", ENDINGS["timeout"]
        request.expires = self._project.clock() + request.lifetime  # for the agent to be told
        self._store.requests.save(request)
        record_closing(self._project, request)
        record_exceptions(self._project, "exception_refused", request, cause=request.ending)

    def _record_answer(self, request: Request, person: Person, **proof: Any) -> None:
        self._project.record(
            "request_answered",
            request=request.id,
            user=request.user,
            agent=request.agent,
            summary=request.summary,
            answer=_ONE_OF_SEVERAL if request.state is State.OPEN else request.state,
            note=request.note or None,
            by=person.name,
            channel=person.channel,
            needed=request.needed if request.needed > 1 else None,
            approved_by=request.approved_by or None,
            **proof,
        )


def view_of(request: Request, phrase: str | None = None) -> ApprovalRequest:
    own: dict[str, Any] = {"phrase": phrase, "takes_passkey": takes_passkey(request)}
    shared = (name for name in ApprovalRequest.__struct_fields__ if name not in own)
    fields = {name: getattr(request, name) for name in shared}
    return ApprovalRequest(**fields | own)


def takes_passkey(request: Request) -> bool:
    return request.tier is Tier.HIGH and not (request.person_only or request.named)


def _is_late_no(request: Request, person: Person, answer: Answer) -> bool:
    """An application holds the call while it asks, so its no still stops what a rule would run."""
    is_no = answer.choice == "no" and not answer.timed_out
    return is_no and person.channel == "approver" and request.ending in ("rule", "mapping")


def _viewer(person: Person) -> str:
    """A phrase works only for the person, and on the channel, that it was shown to."""
    return person.channel if person.channel == "approver" else f"{person.channel}:{person.name}"
