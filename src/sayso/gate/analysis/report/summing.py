"""Reads each project's record once, and sums it up."""

from functools import cache, partial
from typing import Any

import msgspec
from msgspec import Struct

from sayso.approval.requests import Person, Request, State
from sayso.base.clock import timestamp
from sayso.base.errors import InputError
from sayso.base.terms import TIER_ORDER, Reason, Risk, Verdict
from sayso.gate.admin.actors import Account, NotFoundError, manages, name_of
from sayso.gate.admin.records import Filter, Record, RecordReader, project_names
from sayso.gate.analysis.report.blocked import Blocked, blocked_by
from sayso.gate.analysis.report.files import ChangedFile, ChangedFiles, is_command
from sayso.gate.home import Home

DEFAULT_SPAN = 86400.0

_EVENTS = ("decision", "result", "exception_requested")
_PAGE = 1000
# These refusals end a request that the person may still act on.
_STILL_BLOCKED = (Reason.APPROVAL_EXPIRED, Reason.PERSON_MUST_RUN)
_RISKS = {
    Risk.DESTRUCTIVE: "it deletes or overwrites something",
    Risk.UNKNOWN: "Sayso could not tell what it does",
    Risk.EXECUTE: "it runs code or uses the network",
    Risk.WRITE: "it changes files",
}


class Entry(Struct, kw_only=True):
    """Something that happened `count` times. The rest is about the last of them."""

    text: str
    detail: str
    agent: str
    time: str
    decision: str
    count: int = 0


class ProjectReport(Struct, kw_only=True):
    project: str
    allowed: int = 0
    runs: list[Entry] = []
    blocked: list[Blocked] = []
    refused: list[Entry] = []
    unconfined: list[Entry] = []
    unconfined_reads: int = 0
    """Commands that only read. They are counted, and not listed."""
    destinations: list[Entry] = []
    files: list[ChangedFile] = []


class Report(Struct, kw_only=True):
    since: str | None
    until: str | None
    run: str | None
    projects: list[ProjectReport]


def report_of(
    home: Home,
    actor: Person | Account,
    *,
    since: float | None = None,
    until: float | None = None,
    run: str | None = None,
    user: str | None = None,
    agent: str | None = None,
) -> Report:
    """A run includes those below it. With neither it nor `since`, the span is one day."""
    if not manages(actor):
        user = name_of(actor)  # not the calls that they only answered
    if since is None and not run:
        since = (until or home.now()) - DEFAULT_SPAN
    if since is not None and since >= (until or home.now()):
        raise InputError("the span ends before it begins")
    wanted = Filter(user=user, agent=agent, events=_EVENTS, since=since, until=until)
    names = project_names(home, actor)
    # The run of a single command, as with --user and --agent, is only in the record.
    holding = [name for name in names if run and _has_run(home, name, run, user)]
    found = (_Summing(home, actor, name, run).over(wanted) for name in holding or names)
    projects = [each for each in found if each != ProjectReport(project=each.project)]
    if run and not (holding or projects):
        raise NotFoundError(f"there is no run {run}; `sayso report` lists them")
    return Report(
        since=None if since is None else timestamp(since),
        until=None if until is None else timestamp(until),
        run=run,
        projects=projects,
    )


def _has_run(home: Home, project: str, run_id: str, user: str | None) -> bool:
    run = home.store.runs.by_id(project, run_id)
    return run is not None and user in (None, run.user)


class _Tally:
    def __init__(self) -> None:
        self._entries: dict[object, Entry] = {}

    def add(self, record: Record, text: str, detail: str, *, apart: str = "") -> None:
        if (key := (text, apart)) not in self._entries:
            last = {"agent": record["agent"], "time": record["ts"], "decision": record["id"]}
            self._entries[key] = Entry(text=text, detail=detail, **last)
        self._entries[key].count += 1

    def listed(self) -> list[Entry]:
        return [*self._entries.values()]


class _Summing:
    """Newest first, so that a call's outcome and any later try are known when it comes up."""

    def __init__(self, home: Home, actor: Person | Account, project: str, run: str | None) -> None:
        self._home = home
        self._records = RecordReader(home.named(project), actor)
        self._person = actor if isinstance(actor, Person) else Person(actor, "terminal")
        self._run = run
        self._run_by_id = cache(partial(home.store.runs.by_id, project))
        self._report = ProjectReport(project=project)
        self._files = ChangedFiles(home.store.home)
        self._runs, self._refused, self._unconfined, self._destinations = (
            _Tally() for _ in range(4)
        )
        self._errors: dict[str, str] = {}
        self._decided_later: set[int] = set()
        self._requests_seen: set[str] = set()

    def over(self, wanted: Filter) -> ProjectReport:
        for record in self._records.newest_first(wanted, _PAGE):
            if record["event"] == "exception_requested":
                self._add_named_request(record)
            elif record["event"] == "result":
                if record["outcome"] == "failure":
                    self._errors[record["decision"]] = record.get("error", "")
            elif self._is_of_the_run(record["run"]) and not _is_probe(record):
                self._add_decision(record)
        report = self._report
        report.blocked.sort(key=lambda each: (not each.answer, -TIER_ORDER(each.tier)))
        report.runs, report.refused = self._runs.listed(), self._refused.listed()
        report.destinations, report.files = self._destinations.listed(), self._files.listed()
        gravity = [*_RISKS.values()].index
        report.unconfined = sorted(self._unconfined.listed(), key=lambda e: gravity(e.detail))
        return report

    def _is_of_the_run(self, run_id: str) -> bool:
        if self._run in (None, run_id):
            return True
        run = self._run_by_id(run_id)
        return run is not None and any(above.run == self._run for above in run.ancestors)

    def _add_decision(self, record: Record) -> None:
        if run := self._run_by_id(record["run"]):
            self._runs.add(record, run.top, f"{run.holder.partition('/')[0]} for {run.user}")
        else:
            self._runs.add(record, record["run"], "{agent} for {user}".format_map(record))
        call = _identity(record)
        if record["verdict"] == Verdict.ALLOW:
            self._add_allowed(record)
        elif record["verdict"] == Verdict.ASK or record["reason"] in _STILL_BLOCKED:
            self._files.add_asked(record)
            if call not in self._decided_later:
                self._add_request(record, record.get("request") or _failed(record).get("request"))
            return
        else:
            cause = _failed(record).get("detail") or record["reason"]
            self._refused.add(record, record["summary"], cause, apart=record["reason"])
        self._decided_later.add(call)

    def _add_allowed(self, record: Record) -> None:
        error = self._errors.pop(record["id"], None)
        if error and error.startswith("not run:"):
            self._refused.add(record, record["summary"], error)
            return
        self._report.allowed += 1
        self._files.add_allowed(record, failed=error is not None)
        for name in record.get("destinations", ()):
            place = "(an address that is not written out)" if name == "?" else name
            self._destinations.add(record, place, record["summary"])
        if record.get("sandbox") == "online" and not record.get("destinations"):
            self._destinations.add(record, "(anywhere: it had the network)", record["summary"])
        if is_command(record) and not record.get("sandbox"):
            if record["risk"] == Risk.READ:
                self._report.unconfined_reads += 1
            else:
                self._unconfined.add(record, record["summary"], _RISKS[record["risk"]])

    def _add_named_request(self, record: Record) -> None:
        request = self._home.store.requests.get(record["request"])
        if request and request.named and self._is_of_the_run(request.asker):
            self._add_request(record, request.id)

    def _add_request(self, record: Record, request_id: str | None) -> None:
        requests = self._home.store.requests
        if not request_id or (request := requests.get(request_id)) is None:
            return
        if request.binding in self._requests_seen:
            return
        self._requests_seen.add(request.binding)
        request = requests.latest(request.project, request.binding) or request
        if refusal := _refusal_of(request):
            self._refused.add(record, request.summary, refusal)
        elif not _was_used(request, record):
            self._report.blocked.append(blocked_by(self._home, self._person, request))


def _is_probe(record: Record) -> bool:
    """`sayso doctor` tries each hook with its own command, which every policy refuses."""
    return (record["summary"], record["verdict"]) == ("$ sayso doctor", Verdict.DENY)


def _identity(record: Record) -> int:
    """The same for each try of one call."""
    fields = [record.get(name) for name in ("user", "agent", "tool", "args", "cwd")]
    return hash(msgspec.json.encode(fields, order="sorted"))


def _failed(record: Record) -> dict[str, Any]:
    return next((check for check in record["checks"] if not check["ok"]), {})


def _refusal_of(request: Request) -> str:
    if request.state is State.REJECTED:
        return f"{request.by} said no" + (f": {request.note}" if request.note else "")
    return "it was not allowed in the host's own dialog" if request.ending == "dialog" else ""


def _was_used(request: Request, record: Record) -> bool:
    lapsed = record.get("reason") == Reason.APPROVAL_EXPIRED
    return request.state is State.APPROVED and request.spent and not lapsed
