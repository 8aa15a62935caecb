"""Which records are wanted, and that in SQL: for the records, and for their blocks."""

from collections.abc import Sequence

from msgspec import Struct

from sayso.base.clock import timestamp
from sayso.store.blocks import Test, contains, listed, occurs, with_verdict


class Filter(Struct, frozen=True, kw_only=True):
    user: str | None = None
    mentions: str | None = None
    """A person, as the user or as the one who answered or acted."""
    agent: str | None = None
    target: str | None = None
    verdict: str | None = None
    events: Sequence[str] = ()
    since: float | None = None
    until: float | None = None
    after: int = 0
    through: int | None = None
    """Like `after`, a record's `seq`."""


EVERYTHING = Filter()


def row_tests(project: str, wanted: Filter) -> list[Test]:
    tests = _given(
        ("project = ?", project),
        ("user_name = ?", wanted.user),
        ("agent = ?", wanted.agent),
        ("verdict = ?", wanted.verdict),
        (contains("targets"), listed([wanted.target]) if wanted.target else None),
    ) + _time_tests(wanted, "ts", "ts")
    if wanted.events:
        tests.append((f"event IN ({', '.join('?' * len(wanted.events))})", wanted.events))
    if (person := wanted.mentions) is not None:
        tests.append((f"(user_name = ? OR {contains('actors')})", (person, listed([person]))))
    return tests


def block_tests(wanted: Filter) -> list[Test]:
    named = (("p", wanted.user), ("p", wanted.mentions), ("a", wanted.agent), ("t", wanted.target))
    tests = [occurs(kind, [name], wanted.verdict) for kind, name in named if name]
    if wanted.events:
        tests.append(occurs("e", wanted.events, wanted.verdict))
    if wanted.verdict and not tests:
        tests.append(with_verdict(wanted.verdict))
    return _time_tests(wanted, "earliest", "latest") + tests


def _time_tests(wanted: Filter, earliest: str, latest: str) -> list[Test]:
    return _given(
        (f"{latest} >= ?", None if wanted.since is None else timestamp(wanted.since)),
        (f"{earliest} < ?", None if wanted.until is None else timestamp(wanted.until)),
    )


def _given(*tests: tuple[str, str | None]) -> list[Test]:
    return [(sql, [value]) for sql, value in tests if value is not None]
