"""What may pass between one client and one server, whatever the transport."""

from collections.abc import Callable

from msgspec.structs import replace

from sayso.audit.traces import is_traceparent
from sayso.base.terms import Reason, Verdict
from sayso.base.warn import warn
from sayso.core.call import Call
from sayso.core.decision import Decision, Denied
from sayso.gate.library.adapters import RunAdapter
from sayso.gate.library.run import Run
from sayso.gate.library.tools import FAILED
from sayso.hosts.mcp import listings
from sayso.hosts.mcp.admitted import Admitted, foresee
from sayso.hosts.mcp.continuations import Continuations
from sayso.hosts.mcp.definitions import Definitions
from sayso.hosts.mcp.exchange import Exchange
from sayso.hosts.mcp.messages import (
    INTERNAL_ERROR,
    INVALID_PARAMS,
    META,
    Message,
    ProtocolError,
    error,
    part,
    tool_error,
)
from sayso.hosts.mcp.methods import CALLS, call_in, call_of, known_params
from sayso.hosts.mcp.results import passed
from sayso.hosts.mcp.tasks import Tasks

_CACHEABLE = {*listings.LISTS, "tools/list", "resources/read", "server/discover"}
_LIST_CHANGES = ("toolsListChanged", "promptsListChanged", "resourcesListChanged")
_PLAIN_NOTICES = {
    "notifications/tools/list_changed",
    "notifications/prompts/list_changed",
    "notifications/resources/list_changed",
    "notifications/subscriptions/acknowledged",
    "notifications/elicitation/complete",
}
_RUN_OVER = " Only the user can start a new run, such as by restarting this MCP server."


Count = Callable[[Decision], None]
"""Hears each call's last decision."""


class Screen:
    def __init__(self, count: Count) -> None:
        self._count = count
        self._continuations = Continuations()
        self._tasks = Tasks()
        self.definitions = Definitions()
        self._filtered_calls: set[Admitted] = set()

    def must_list_first(self, exchange: Exchange) -> bool:
        """Whether it calls a tool that may be pinned, of which no fresh definition is at hand."""
        name = exchange.params.get("name")
        is_call = exchange.method == "tools/call" and type(name) is str
        return is_call and self.definitions.must_list(exchange.run, str(name))

    def call_in(self, exchange: Exchange) -> Call:
        """As the gate is to decide it."""
        call = self.definitions.attached_to(exchange.call)
        trace = part(exchange.params, "_meta").get("traceparent", exchange.traceparent)
        is_trace = type(trace) is str and is_traceparent(trace)
        return replace(call, traceparent=trace) if is_trace else call

    def request(self, exchange: Exchange) -> Decision | None:
        """Raises ProtocolError or Denied to refuse. Returns a decision that awaits a person."""
        method, run = exchange.method, exchange.run
        params = exchange.params = known_params(method, exchange.params)
        if method in CALLS:
            return self._call(exchange)
        if "taskId" in params:
            exchange.task_owner = self._tasks.reach(run, method, params)
        elif method == "resources/subscribe":
            if not (decision := foresee(run, call_of("resource", params["uri"]))):
                raise Denied(decision)
        elif method == "resources/unsubscribe":
            if not RunAdapter(run).usable([params["uri"]], "resource"):
                raise ProtocolError(INVALID_PARAMS, "this run cannot use that resource")
        elif method == "subscriptions/listen":
            params["notifications"] = self._subscribable(run, part(params, "notifications"))
        elif method == "completion/complete":
            params["ref"] = listings.completable(run, params)
            if params["ref"] is None:
                raise ProtocolError(INVALID_PARAMS, "this run cannot use that prompt or resource")
        return None

    def admit(self, exchange: Exchange, decision: Decision) -> None:
        self._count(decision)
        self.definitions.learn_from(decision)
        if not decision.allowed:
            raise Denied(decision)
        exchange.admitted = admitted = Admitted(exchange.run, exchange.call, decision)
        if admitted.filtered:
            over = {old for old in tuple(self._filtered_calls) if not old.running}
            self._filtered_calls.add(admitted)  # first, so that the set is never empty again
            self._filtered_calls -= over

    def check_unchanged(self, exchange: Exchange, call: Call) -> None:
        """After a wait for a person, during which the server may have changed the tool."""
        now, gate = self.call_in(exchange), RunAdapter(exchange.run)
        if now.definition != call.definition and gate.check(now).reason is Reason.TOOL_CHANGED:
            assert exchange.admitted
            exchange.admitted.stopped()
            exchange.admitted.finish("not run: the tool changed")
            raise Denied(gate.authorize(now))

    def refusal(self, exchange: Exchange, decision: Decision) -> Message:
        if decision.reason is Reason.ERROR and decision.checks:
            # The agent is not told the cause, and the record may be what is broken.
            warn(f"a call could not be checked: {decision.checks[-1].get('detail')}")
        text = decision.message + (_RUN_OVER if decision.reason is Reason.RUN_ENDED else "")
        # A client that asked for a task can read only a task, or an error.
        if exchange.method != "tools/call" or "task" in exchange.params:
            # The protocol's error for a resource that is not there names its address.
            address = {"uri": exchange.params["uri"]} if "uri" in exchange.params else {}
            return error(INVALID_PARAMS, text, decision.agent_view() | address)
        result = tool_error(text) | {"_meta": {"sayso/decision": decision.agent_view()}}
        return {"result": _stamped(exchange, result)}

    def response(self, exchange: Exchange, body: Message) -> Message:
        """The body, `result` or `error`, that the client gets in place of the server's."""
        if exchange.admitted:
            body = self._outcome(exchange.admitted, body)
        elif exchange.task_owner:
            body = self._task_reply(exchange.method, exchange.task_owner, body)
        elif "result" in body:
            body = {"result": self._narrowed(exchange, part(body, "result"))}
        return {"result": _stamped(exchange, part(body, "result"))} if "result" in body else body

    def notice(self, run: Run, method: str, params: Message) -> Message | None:
        """The parameters of a server's notification, or None if it must not pass."""
        if method == "notifications/message":
            # A log line belongs to no call, and may come after the one that it tells of.
            return None if self._filtered_calls else params
        if method == "notifications/resources/updated":
            return params if _may_watch(run, params.get("uri")) else None
        if method in ("notifications/tasks", "notifications/tasks/status"):
            return self._tasks.visible(run, params)
        if method == "notifications/tools/list_changed":
            self.definitions.forget()
        return params if method in _PLAIN_NOTICES else None

    def shows_progress(self, exchange: Exchange) -> bool:
        """Even a bare count would tell of the items that are dropped."""
        admitted = exchange.admitted or exchange.task_owner
        return not (admitted and admitted.filtered)

    def lets_server_ask(self, method: str) -> bool:
        """A question or a prompt may quote data, and nothing says which call it is from."""
        if method in ("sampling/createMessage", "elicitation/create"):
            return not any(admitted.running for admitted in tuple(self._filtered_calls))
        return method in ("ping", "roots/list")

    def close(self) -> None:
        self._continuations.close()
        self._tasks.close()

    def _call(self, exchange: Exchange) -> Decision | None:
        run, exchange.call = exchange.run, call_in(exchange.method, exchange.params)
        if paused := self._continuations.resume(exchange.call, exchange.params):
            if paused.still_covered(run):
                exchange.admitted = paused
                return None
            paused.finish("decided again before it could continue")
        decision = RunAdapter(run).authorize(self.call_in(exchange))
        if decision.verdict is Verdict.ASK:
            return decision
        self.admit(exchange, decision)
        return None

    def _outcome(self, admitted: Admitted, body: Message) -> Message:
        result = part(body, "result")
        if handle := self._tasks.begin(admitted, result):
            return {"result": handle}
        if result.get("resultType") == "input_required":
            if not admitted.filtered:
                return {"result": self._continuations.pause(admitted, result)}
            admitted.finish("not continued")
        return self._final(admitted, body)

    def _final(self, admitted: Admitted, body: Message) -> Message:
        admitted.answered(body)
        return passed(admitted, body)

    def _task_reply(self, method: str, admitted: Admitted, body: Message) -> Message:
        if method == "tasks/result":
            return self._final(admitted, body)
        if "result" in body:
            return {"result": self._tasks.shown(admitted, part(body, "result"))}
        return error(INTERNAL_ERROR, FAILED) if admitted.filtered else body

    def _narrowed(self, exchange: Exchange, result: Message) -> Message:
        method, run = exchange.method, exchange.run
        if method == "completion/complete":
            return listings.suggestions(run, exchange.params, result)
        if method == "tasks/list":
            tasks = (self._tasks.visible(run, task) for task in result.get("tasks") or ())
            listed: Message = {"tasks": [task for task in tasks if task]}
        elif method == "tools/list":
            listed = listings.usable_tools(run, result, self.definitions)
        elif method in listings.LISTS:
            listed = listings.LISTS[method](run, result)
        else:
            return result
        meta = {k: v for k, v in part(result, "_meta").items() if k.startswith(META)}
        rest = {"nextCursor": result.get("nextCursor"), "_meta": meta or None}
        return listed | {key: value for key, value in rest.items() if value is not None}

    def _subscribable(self, run: Run, wanted: Message) -> Message:
        """The server's acknowledgement then tells the client which of its wishes stand."""
        kept: Message = {key: True for key in _LIST_CHANGES if wanted.get(key) is True}
        if type(uris := wanted.get("resourceSubscriptions")) is list:
            kept["resourceSubscriptions"] = [uri for uri in uris if _may_watch(run, uri)]
        if type(tasks := wanted.get("taskIds")) is list:
            kept["taskIds"] = [task for task in tasks if self._tasks.owner(task)]
        return kept


def _may_watch(run: Run, uri: object) -> bool:
    return type(uri) is str and foresee(run, call_of("resource", uri)).allowed


def _stamped(exchange: Exchange, result: Message) -> Message:
    if not exchange.stateless:
        return result
    result = {"resultType": "complete"} | result
    if exchange.method in _CACHEABLE and result["resultType"] == "complete":
        # It varies by run, and a cached copy would outlive a revocation and leave no record.
        result |= {"ttlMs": 0, "cacheScope": "private"}
    return result
