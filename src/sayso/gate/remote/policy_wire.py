"""What a server and those who publish its policies say to each other. See also `wire`."""

from msgspec import Struct

from sayso.base.clock import timestamp
from sayso.gate.remote.admin_wire import Number, RecordQuery
from sayso.gate.remote.wire import Body, Text
from sayso.policy.loading import PolicyText
from sayso.store.policies import Version


class Draft(Body, frozen=True):
    """A policy, with the text of every file that it names."""

    policy: PolicyText


class NewVersion(Draft, frozen=True):
    """It is refused unless `replacing`, if given, is the latest version. `tests` have passed."""

    replacing: Number | None = None
    note: Text = ""
    tests: Number | None = None


class Trial(Draft, frozen=True):
    """`calls` narrows the record. Its `limit` is not used."""

    calls: RecordQuery = RecordQuery()


class VersionQuery(Body, frozen=True):
    """By default, the latest."""

    version: Number | None = None


class Rollback(Body, frozen=True):
    """By default, to the version before the text in force."""

    version: Number | None = None
    note: Text = ""


class VersionView(Struct, frozen=True):
    """`restores` is the version that a rollback brought back."""

    version: int
    digest: str
    author: str
    created: str
    note: str
    restores: int | None


def version_view(version: Version) -> VersionView:
    made = version.author, timestamp(version.created)
    return VersionView(version.number, version.digest, *made, version.note, version.restores)
