"""Access reviews: who may reach this, what may this person reach, and the rows behind both."""

from collections.abc import Mapping
from typing import Any

from sayso.base.errors import RefusedError
from sayso.gate.admin.actors import Actor
from sayso.gate.admin.relationships import find_rows
from sayso.gate.admin.rights import Right, admit_look, note_look, rights_in
from sayso.gate.listings import objects_for, users_for
from sayso.gate.project import Project
from sayso.relations.listing import Listing, Page
from sayso.relations.relationship import Relationship
from sayso.store.keys import Key


def who_may(
    project: Project,
    actor: Actor,
    object: str,
    relation: str,
    type: str,
    context: Mapping[str, Any],
    page: Page,
) -> Listing:
    _admit(project, actor, object=object, relation=relation, type=type)
    return users_for(project, object, relation, type, context, page)


def what_may(
    project: Project,
    actor: Actor,
    user: str,
    relation: str,
    type: str,
    context: Mapping[str, Any],
    page: Page,
) -> Listing:
    _admit(project, actor, user=user, relation=relation, type=type)
    return objects_for(project, user, relation, type, context, page)


def stored_rows(
    project: Project, actor: Actor, **equal: str | None
) -> list[tuple[Relationship, str]]:
    """With their sources. A key that writes relationships sees those that it may write."""
    is_writer = isinstance(actor, Key) and actor.may("relationships")
    if not is_writer or Right.REVIEW in rights_in(project, actor):
        admit_look(project, actor, Right.REVIEW, "relationships", **equal)
        return find_rows(project, **equal)
    assert isinstance(actor, Key)
    note_look(project, actor, "relationships", **equal)
    return [pair for pair in find_rows(project, **equal) if actor.writes(pair[1])]


def _admit(project: Project, actor: Actor, **query: str) -> None:
    """An application lists in order to narrow its searches, which is no review."""
    if isinstance(actor, Key) and actor.limited:
        raise RefusedError(f"the key {actor.name} is limited, so it lists only a run's own objects")
    if not (isinstance(actor, Key) and actor.sees_evidence):
        admit_look(project, actor, Right.REVIEW, "access review", **query)
