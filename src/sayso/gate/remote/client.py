"""The gate on a server, as its client sees it. Whatever goes wrong on the way is a denial."""

import os
import time
from contextlib import suppress
from typing import Any, TypeVar

import msgspec
from msgspec.structs import asdict, replace

from sayso.approval.approver import Answer, ApprovalRequest
from sayso.base.errors import InputError, RefusedError, SaysoError, StoreError
from sayso.base.places import nearest_policy, state_folder, worktree_of
from sayso.base.terms import Reason
from sayso.base.text import shortened
from sayso.core.arguments import plain_arguments
from sayso.core.call import Call, CallKind, RunState
from sayso.core.capabilities import Capability
from sayso.core.decision import Decision, failure
from sayso.gate.backend import Definitions, ExceptionRequest, RunHandle, RunSpec
from sayso.gate.machine import LocalMachine
from sayso.gate.remote import wire
from sayso.gate.remote.link import Link
from sayso.gate.remote.machine_answers import add_answers
from sayso.relations.listing import Listing, Page, gathered

T = TypeVar("T")

_MOST_ROUNDS = 50
_PEOPLE_ONLY = "on a server, a person answers in the web inbox"


class Remote:
    def __init__(self, link: Link, key: str | None) -> None:
        self._link = link
        self._key = (key or "").strip()
        self._machine = LocalMachine(state_folder())
        self._passing: dict[bytes, RunHandle] = {}

    def start(self, start: RunSpec, parent: RunHandle | None = None) -> RunHandle:
        if parent:
            child = wire.NewChild(agent=start.agent or None, **_limits(start))
            return _handle(self.as_run(parent, "POST /v1/run/children", child, wire.RunView))
        if not start.stored:
            return self._passing_run(start)
        wanted = wire.NewRun(
            user=start.user,
            agent=start.agent,
            context=plain_arguments(start.context),
            root=_root(start.cwd),
            **_limits(start),
        )
        return _handle(self.as_application("POST /v1/runs", wanted, wire.RunView))

    def start_with_token(self, access_token: str, start: RunSpec) -> RunHandle:
        wanted = wire.NewUserRun(agent=start.agent, root=_root(start.cwd), **_limits(start))
        view = self._link.ask("POST /v1/user-runs", _bearer(access_token), wanted, wire.RunView)
        return _handle(view)

    def is_leader(self, agent: str) -> bool:
        """Without a key it can start no leader, so it has no need to know."""
        if not self._key:
            return False
        return agent in self.as_application("GET /v1/leaders", None, wire.Leaders).leaders

    def attach(self, token: str) -> RunHandle:
        return _handle(self._link.ask("GET /v1/run", _bearer(token), None, wire.RunView), token)

    def end(self, handle: RunHandle) -> None:
        from sayso.sandbox import plans

        self.as_run(handle, "POST /v1/run/end", None, wire.Done)
        plans.end(handle.run.id, self._machine.state_folder())
        handle.run = replace(handle.run, ended=True)

    def check(self, handle: RunHandle, call: Call) -> Decision:
        return self._decide("POST /v1/check", handle, call)

    def authorize(self, handle: RunHandle, call: Call) -> Decision:
        return self._decide("POST /v1/authorize", handle, call)

    def usable(
        self, handle: RunHandle, names: list[str], kind: CallKind, definitions: Definitions = None
    ) -> list[str]:
        offer = wire.Offer(names=names, kind=kind, definitions=definitions)
        return self.as_run(handle, "POST /v1/usable", offer, list[str])

    def finish(self, handle: RunHandle, decision_id: str, error: str | None) -> None:
        outcome = wire.Outcome(decision=decision_id, error=error and shortened(error, 2000))
        self.as_run(handle, "POST /v1/finish", outcome, wire.Done)

    def offer_dialog(self, handle: RunHandle, call: Call, decision: Decision) -> bool:
        return False

    def finish_dialog(
        self, handle: RunHandle, decision_id: str, host: str, error: str | None
    ) -> None:
        raise RefusedError(_PEOPLE_ONLY)

    def filter(self, handle: RunHandle, decision_id: str, result: Any) -> Any:
        whole = wire.ToolResult(decision=decision_id, result=result)
        return self.as_run(handle, "POST /v1/filter", whole, wire.Filtered).result

    def visible(self, handle: RunHandle, type: str, relation: str, page: Page) -> Listing:
        def fetch(each: Page) -> Listing:
            body = {"type": type, "relation": relation, **asdict(each)}
            return self._link.ask("POST /v1/visible", self._credentials(handle), body, Listing)

        return gathered(fetch, page)

    def capabilities(self, handle: RunHandle, target: str | None) -> list[Capability]:
        credentials = self._credentials(handle)
        return self._link.ask("POST /v1/can", credentials, {"target": target}, list[Capability])

    def attended(self, handle: RunHandle) -> bool:
        return self.as_run(handle, "GET /v1/attended", None, wire.Attended).attended

    def wait(self, handle: RunHandle, request: str, timeout: float) -> bool:
        deadline, bearer = time.monotonic() + timeout, _bearer(handle.token)
        while True:
            left = max(0.0, min(deadline - time.monotonic(), wire.LONGEST_WAIT))
            wait = wire.Wait(request=request, timeout=left)
            settled = self._link.ask("POST /v1/wait", bearer, wait, wire.Settled, left).settled
            if settled or time.monotonic() >= deadline:
                return settled

    def show(self, handle: RunHandle, request: str) -> ApprovalRequest:
        raise RefusedError(_PEOPLE_ONLY)

    def answer(self, handle: RunHandle, request: str, answer: Answer) -> None:
        raise RefusedError(_PEOPLE_ONLY)

    def request_exception(
        self, handle: RunHandle, kind: str, target: str, reason: str
    ) -> ExceptionRequest:
        wanted = wire.WantedException(kind=kind, target=target, reason=reason)
        return self.as_run(handle, "POST /v1/exceptions", wanted, ExceptionRequest)

    def exception_is_open(
        self, handle: RunHandle, kind: str, target: str, agent: str | None
    ) -> bool:
        claim = wire.ClaimedException(kind=kind, target=target, agent=agent)
        return self.as_run(handle, "POST /v1/exceptions/check", claim, wire.Opened).open

    def exception_requests(self, handle: RunHandle) -> list[ExceptionRequest]:
        return self.as_run(handle, "GET /v1/exceptions", None, list[ExceptionRequest])

    def approve_exception(self, handle: RunHandle, request: str) -> ExceptionRequest:
        which = wire.RequestId(request=request)
        return self.as_run(handle, "POST /v1/exceptions/approve", which, ExceptionRequest)

    def escalate_exception(self, handle: RunHandle, request: str, reason: str) -> ExceptionRequest:
        why = wire.Escalation(request=request, reason=reason)
        return self.as_run(handle, "POST /v1/exceptions/escalate", why, ExceptionRequest)

    def close(self) -> None:
        with suppress(SaysoError):  # they expire by themselves
            while self._passing:
                self.end(self._passing.popitem()[1])
        self._link.close()

    def as_application(self, route: str, body: object, shape: type[T]) -> T:
        if not self._key:
            raise RefusedError("on a server this takes an application key, as `key` or SAYSO_KEY")
        return self._link.ask(route, _bearer(self._key), body, shape)

    def as_run(self, handle: RunHandle, route: str, body: object, shape: type[T]) -> T:
        return self._link.ask(route, _bearer(handle.token), body, shape)

    def _credentials(self, handle: RunHandle) -> dict[str, str]:
        return _bearer(handle.token) | ({wire.KEY_HEADER: self._key} if self._key else {})

    def _passing_run(self, start: RunSpec) -> RunHandle:
        """A server decides only within a run, so one stands in until this gate closes."""
        identity = msgspec.json.encode(start)
        handle = self._passing.get(identity)
        if handle is None or not handle.run.live(time.time()):
            handle = self.start(replace(start, stored=True, label="one command"))
            self._passing[identity] = handle
        return handle

    def _decide(self, route: str, handle: RunHandle, call: Call) -> Decision:
        try:
            args, unfit = plain_arguments(call.args), None
        except InputError as error:
            args, unfit = None, error.cause  # sent all the same, so that the refusal is recorded
        try:
            sent = wire.ToolCall(**asdict(replace(call, args=args, cwd=call.cwd or os.getcwd())))
            decision = self._converse(route, handle, sent)
        except Exception as error:
            decision = failure(str(call.tool), error)
            decision.message = f"Sayso refused this call: {error}. Tell the user."
        if unfit and decision.reason is Reason.INVALID_ARGUMENTS:
            decision.message = f"Sayso refused this call: {unfit}."
        return decision

    def _converse(self, route: str, handle: RunHandle, call: wire.ToolCall) -> Decision:
        credentials = self._credentials(handle)
        for _ in range(_MOST_ROUNDS):
            fields = asdict(self._link.ask(route, credentials, call, wire.Ruling))
            if not (questions := fields.pop("machine_questions")):
                return Decision(**fields)
            add_answers(self._machine, questions, call)
        raise StoreError("the server asked too much about this machine's files")


def _bearer(secret: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {secret.strip()}"}


def _limits(start: RunSpec) -> dict[str, Any]:
    return {"scope": start.scope, "lifetime": start.lifetime, "label": start.label}


def _root(cwd: str | None) -> str | None:
    """The server's policy lies elsewhere, so its folder cannot be the project's."""
    folder = os.path.realpath(cwd or os.getcwd())
    if policy := nearest_policy(folder):
        return os.path.dirname(policy)
    root, home = worktree_of(folder) or folder, os.path.realpath(os.path.expanduser("~"))
    # Desktop clients start in `/` or at home, which would put every file inside the project.
    return None if os.path.commonpath([root, home]) == root else root


def _handle(view: wire.RunView, token: str = "") -> RunHandle:
    expires = view.expires.timestamp()
    run = RunState(
        view.id, view.user, view.agent, view.root, expires, view.ended, leader=view.leader
    )
    return RunHandle(run, view.token or token)
