"""Who may reach what, a page at a time."""

from typing import Annotated, Any

from msgspec import Meta, field

from sayso.base.errors import RefusedError
from sayso.gate.admin.keys import Key
from sayso.gate.backend import RunHandle
from sayso.gate.listings import objects_for, users_for, visible_to
from sayso.gate.remote.wire import Body, Name, Text
from sayso.relations.listing import LONGEST_PAGE, Listing, Page
from sayso.server.api.callers import Kind, key_for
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


def list_objects(asked: Asked[Key], body: ObjectsQuery) -> Listing:
    """The objects of a type to which a user has a relation, each with its path."""
    _require_evidence(asked.caller)
    project = asked.service.project
    return objects_for(project, body.user, body.relation, body.type, body.context, body.page())


def list_users(asked: Asked[Key], body: UsersQuery) -> Listing:
    """The users who have a relation to an object, each with their path."""
    _require_evidence(asked.caller)
    project = asked.service.project
    return users_for(project, body.object, body.relation, body.type, body.context, body.page())


def visible(asked: Asked[RunHandle], body: VisibleQuery) -> Listing:
    """The objects of a type to which the run's user has a relation.

    A run token alone gets no paths, and only relations that an operation in its scope needs. An
    unlimited application key in the `Sayso-Key` header lifts both limits.
    """
    evidence = bool(asked.key) and not key_for(asked.service, asked.key).limited
    project = asked.service.project
    return visible_to(project, asked.caller, body.type, body.relation, body.page(), evidence)


def _require_evidence(key: Key) -> None:
    if key.limited:
        raise RefusedError(f"the key {key.name} is limited, so it lists only a run's own objects")


OPERATIONS = (
    Operation("POST /v1/relationships/objects", Kind.APPLICATION, list_objects),
    Operation("POST /v1/relationships/users", Kind.APPLICATION, list_users),
    Operation("POST /v1/visible", Kind.RUN, visible),
)
