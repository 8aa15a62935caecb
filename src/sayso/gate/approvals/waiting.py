"""Lists the requests that wait for a person, in every project of a store."""

from contextlib import suppress

from msgspec.structs import replace

from sayso.approval.requests import Person, Request
from sayso.base.errors import EvaluationError, InputError, StoreError
from sayso.gate.approvals.approvers import may_answer
from sayso.gate.home import Home
from sayso.gate.project import Project

_AWAITED_FOR = 5.0
_RENEWED_WITHIN = 2.0
_MOST_PEOPLE = 1000
_VERDICTS_LAST = 300.0  # a relationship that is looked up changes no stamp


class WaitingList:
    """A request whose run is over is left out, though it can still be answered by its id.

    Requests that name the same approvers for the same targets share an *audience*. A person is
    tested once against each audience, so a list costs the same however many wait for others.
    """

    def __init__(self, home: Home) -> None:
        self._home = home
        self._requests = home.store.requests
        self._clock = home.now
        self._examples: dict[str, tuple[Project, Request]] = {}
        self._verdicts: dict[str, dict[str, tuple[object, bool]]] = {}

    def ids(self, person: Person) -> list[str]:
        """The person's own requests and those put to them, oldest first."""
        now = self._clock()
        if person.owns_state:
            return self._requests.waiting(now)
        return self._requests.waiting(now, person.name, self._audiences_of(person, now))

    def visible(self, person: Person) -> list[Request]:
        return self._requests.get_many(self.ids(person))

    def answerable(self, person: Person) -> list[Request]:
        """Those that a call is waiting for come first."""
        found = [each for each in self.visible(person) if self.may_answer(person, each)]
        awaited = self.awaited() if found else ()
        return sorted(found, key=lambda request: request.id not in awaited)

    def awaited(self) -> set[str]:
        return self._requests.awaited(self._clock())

    def is_open(self, request_id: str) -> bool:
        return self._requests.is_open(request_id, self._clock())

    def is_listed(self, request_id: str) -> bool:
        return self._requests.is_wanted(request_id, self._clock())

    def find(self, person: Person, request_id: str) -> Request | None:
        """Somebody else's request looks just like one that does not exist."""
        request = self._requests.get(request_id)
        if request is None or person.owns_state or person.name == request.user:
            return request
        return request if self.may_answer(person, request) else None

    def may_answer(self, person: Person, request: Request) -> bool:
        # One project's broken policy, or one relation that fails, must not close the inbox.
        with suppress(InputError, EvaluationError):
            return may_answer(self._home.of_request(request), person, request)
        return False

    def await_change(self, timeout: float) -> None:
        self._home.store.database.wait(timeout)

    def _audiences_of(self, person: Person, now: float) -> list[str]:
        examples = self._examples = {
            audience: example
            for audience in self._requests.audiences(now)
            if (example := self._examples.get(audience) or self._example(audience))
        }
        grounds = {p: _grounds(p, person, now) for p in {each for each, _ in examples.values()}}
        known, verdicts = self._verdicts.get(person.name, {}), {}
        for audience, (project, request) in examples.items():
            verdict = known.get(audience)
            if verdict is None or verdict[0] != grounds[project]:
                verdict = grounds[project], self.may_answer(person, request)
            verdicts[audience] = verdict
        if len(self._verdicts) >= _MOST_PEOPLE:
            self._verdicts.clear()
        self._verdicts[person.name] = verdicts
        return [audience for audience, (_, belongs) in verdicts.items() if belongs]

    def _example(self, audience: str) -> tuple[Project, Request] | None:
        if (request := self._requests.one_for(audience)) is None:
            return None
        # Nobody's own, since it stands for the requests of other users too.
        return self._home.of_request(request), replace(request, user="", details="", questions=[])


def mark_awaited(project: Project, request_id: str) -> None:
    """A caller that waits for the answer calls this every second or two."""
    requests, now = project.store.requests, project.clock()
    if requests.needs_mark(request_id, now + _RENEWED_WITHIN):
        with suppress(StoreError), project.store.database.write_unsynced(project.name):
            requests.mark_awaited(request_id, now + _AWAITED_FOR)


def open_requests_stamp(project: Project) -> tuple[int, float | None]:
    """How many are open in the whole store, and when the newest was made."""
    return project.store.requests.tally(project.clock())


def _grounds(project: Project, person: Person, now: float) -> object:
    """All that a person's place among the approvers rests on."""
    try:
        policy = project.policy().digest
    except InputError:
        policy = None
    stamp = project.store.projects.state(project.name)[0]
    return policy, stamp, person.relationships, now // _VERDICTS_LAST
