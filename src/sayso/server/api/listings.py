"""Who may reach what, a page at a time."""

from typing import Annotated, Any

from msgspec import Meta, field

from sayso.core.capabilities import Capability
from sayso.gate.admin.actors import Actor
from sayso.gate.admin.reviews import what_may, who_may
from sayso.gate.backend import RunHandle
from sayso.gate.capability_views import agent_view
from sayso.gate.listings import visible_to
from sayso.gate.remote.wire import Body, Name, Text
from sayso.relations.listing import LONGEST_PAGE, Listing, Page
from sayso.server.api.callers import FOR_STAFF, Kind, key_for
from sayso.server.api.endpoint import Asked, Operation


class Paged(Body, frozen=True, kw_only=True):
    relation: Name
    after: Text | None = None
    limit: Annotated[int, Meta(ge=1, le=LONGEST_PAGE)] = 1000

    def page(self) -> Page:
        return Page(self.after, self.limit)


class VisibleQuery(Paged, frozen=True, kw_only=True):
    """`after` is the `next` of the page before."""

    type: Name


class ObjectsQuery(Paged, frozen=True, kw_only=True):
    """`user` is written like `user:dana`. `after` is the `next` of the page before."""

    user: Text
    type: Name
    context: dict[str, Any] = field(default_factory=dict)


class UsersQuery(Paged, frozen=True, kw_only=True):
    """`type` may also be like `team#member`. `after` is the `next` of the page before."""

    object: Text
    type: Name = "user"
    context: dict[str, Any] = field(default_factory=dict)


class CanQuery(Body, frozen=True):
    """With a `target`, such as `employee:100`, only what may be done to that."""

    target: Text | None = None


def list_objects(asked: Asked[Actor], body: ObjectsQuery) -> Listing:
    """The objects of a type to which a user has a relation, each with its path."""
    question = body.user, body.relation, body.type, body.context
    return what_may(asked.project, asked.caller, *question, body.page())


def list_users(asked: Asked[Actor], body: UsersQuery) -> Listing:
    """The users who have a relation to an object, each with their path."""
    question = body.object, body.relation, body.type, body.context
    return who_may(asked.project, asked.caller, *question, body.page())


def visible(asked: Asked[RunHandle], body: VisibleQuery) -> Listing:
    """The objects of a type to which the run's user has a relation.

    A run token alone gets no paths, and only relations that an operation in its scope needs. An
    unlimited application key in the `Sayso-Key` header lifts both limits.
    """
    project, evidence = asked.project, _sees_evidence(asked)
    return visible_to(project, asked.caller, body.type, body.relation, body.page(), evidence)


def can(asked: Asked[RunHandle], body: CanQuery) -> list[Capability]:
    """The best that a call of each operation could get in this run.

    A run token alone gets only the operations within its reach, and no roles or paths. An
    unlimited application key in the `Sayso-Key` header lifts both limits.
    """
    found = asked.served.engine.capabilities(asked.caller, body.target)
    return found if _sees_evidence(asked) else agent_view(found)


def _sees_evidence(asked: Asked[RunHandle]) -> bool:
    return bool(asked.key) and key_for(asked.served, asked.key).sees_evidence


OPERATIONS = (
    Operation("POST /v1/can", Kind.RUN, can),
    Operation("POST /v1/relationships/objects", FOR_STAFF, list_objects),
    Operation("POST /v1/relationships/users", FOR_STAFF, list_users),
    Operation("POST /v1/visible", Kind.RUN, visible),
)
