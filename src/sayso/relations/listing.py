"""Lists what a user is related to, and who is related to an object: all that `check` allows."""

from bisect import bisect_right
from collections.abc import Callable, Mapping
from typing import Any
from weakref import WeakKeyDictionary

from msgspec import Struct

from sayso.base.errors import EvaluationError, InputError
from sayso.relations.graph import Graph
from sayso.relations.row_cache import MovedError, Step
from sayso.relations.walks import Found, Proof, objects_of, users_of

_WALKS = 3
_CHECKS_A_READ = 1000
_MOST_KEPT = 2

# The next page starts from the same walk. A step is forgotten once any relationship changes.
_kept: WeakKeyDictionary[Step, dict[object, tuple[Found, list[str]]]] = WeakKeyDictionary()


class Related(Struct, frozen=True, omit_defaults=True):
    """A user who has the relation to an object, and the relationships that prove it."""

    user: str
    object: str
    path: tuple[str, ...]
    excluded: tuple[str, ...] = ()
    """For `user:*`: the users whom it does not cover."""

    @property
    def id(self) -> str:
        """The object without its type."""
        return self.object.partition(":")[2]


class Listing(Struct, frozen=True):
    """One page, sorted by name. Pass `next` as `after` for the following one."""

    entries: list[Related]
    next: str | None = None
    unchecked: dict[str, str] = {}
    """Names whose check failed, as when a condition lacks a value, each with the cause."""


class Page(Struct, frozen=True):
    after: str | None = None
    limit: int | None = None


ALL = Page()
LONGEST_PAGE = 10_000


def gathered(fetch: Callable[[Page], Listing], wanted: Page) -> Listing:
    """The wanted page, put together from pages no longer than a server gives."""
    entries: list[Related] = []
    unchecked: dict[str, str] = {}
    after = wanted.after
    while True:
        left = LONGEST_PAGE if wanted.limit is None else wanted.limit - len(entries)
        listing = fetch(Page(after, min(left, LONGEST_PAGE)))
        entries += listing.entries
        unchecked |= listing.unchecked
        if (after := listing.next) is None or len(entries) == wanted.limit:
            return Listing(entries, after, unchecked)


def list_objects(
    graph: Graph,
    user: str,
    relation: str,
    type: str,
    context: Mapping[str, Any] | None = None,
    page: Page = ALL,
) -> Listing:
    """Raises `InputError` for what the model lacks, and `EvaluationError` if it gives up."""
    goal, names = graph.model.type_rule(type, relation), (user, graph.nodes.wildcard(user))
    question = ("objects", user, relation, type)
    found, ordered = _walked(
        graph, question, page, lambda: objects_of(graph.rows, names, type, goal)
    )
    proofs, pager = found.candidates, _Pager(ordered, page)
    while some := pager.take():
        graph.preload(user, relation, type, [name for name in some if proofs[name] is None])
        for name in some:
            if path := proofs[name] or pager.settle(name, graph, user, relation, name, context):
                pager.entries.append(Related(user, name, path))
    return pager.listing()


def list_users(
    graph: Graph,
    object: str,
    relation: str,
    form: str = "user",
    context: Mapping[str, Any] | None = None,
    page: Page = ALL,
) -> Listing:
    """`form` is a type, or a userset such as `team#member`. Raises as `list_objects` does."""
    goal, (type, mark, userset) = graph.model.rule(object, relation), form.partition("#")
    graph.model.require(type, userset if mark else None)
    question = ("users", object, relation, form)
    found, ordered = _walked(
        graph, question, page, lambda: users_of(graph.rows, object, goal, form)
    )
    proofs, pager, wildcard = found.candidates, _Pager(ordered, page), f"{form}:*"

    def path_of(user: str) -> Proof:
        return proofs[user] or pager.settle(user, graph, user, relation, object, context)

    public = wildcard in proofs and path_of(wildcard) is not None
    while some := pager.take():
        for user in some:
            # Being named only in a ban that does not apply is no reason to be listed by name.
            if not (public and user in found.excluding) and (path := path_of(user)):
                barred = [each for each in ordered if not path_of(each)] if user == wildcard else []
                pager.entries.append(Related(user, object, path, tuple(barred)))
    return pager.listing()


class _Pager:
    def __init__(self, ordered: list[str], page: Page) -> None:
        if page.limit is not None and page.limit < 1:
            raise InputError("a page holds at least one entry", "give a larger limit")
        self.entries: list[Related] = []
        self._unchecked: dict[str, str] = {}
        self._ordered, self._limit = ordered, page.limit or len(ordered)
        self._at = bisect_right(ordered, page.after) if page.after else 0

    def take(self) -> list[str]:
        """The next candidates, no more than the page has room for."""
        room = min(self._limit - len(self.entries), _CHECKS_A_READ)
        some = self._ordered[self._at : self._at + room]
        self._at += len(some)
        return some

    def settle(self, name: str, graph: Graph, *question: Any) -> Proof:
        try:
            return graph.check(*question)
        except EvaluationError as error:
            self._unchecked[name] = str(error)
            return None

    def listing(self) -> Listing:
        # A page that is not the last is full, so this is the name of its own last entry.
        more = self._at < len(self._ordered)
        return Listing(self.entries, self._ordered[self._at - 1] if more else None, self._unchecked)


def _walked(
    graph: Graph, question: object, page: Page, walk: Callable[[], Found]
) -> tuple[Found, list[str]]:
    """The candidates, and their names in order."""
    step = graph.rows.step
    if page.after and (known := _kept.get(step, {}).get(question)):
        return known
    try:
        for _ in range(_WALKS):
            step, found = graph.rows.step, walk()
            if step is graph.rows.step:
                break
        else:
            # Rows read at different times prove nothing together, so each one is checked.
            found = found._replace(candidates=dict.fromkeys(found.candidates))
    except MovedError:
        raise EvaluationError("the relationships kept changing during the listing") from None
    walked = found, sorted(found.candidates)
    if page.limit and len(found.candidates) > page.limit:
        kept = _kept.setdefault(step, {})
        if len(kept) >= _MOST_KEPT:
            kept.clear()
        kept[question] = walked
    return walked
