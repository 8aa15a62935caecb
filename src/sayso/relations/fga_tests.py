"""Runs the assertions of an OpenFGA store file (`.fga.yaml`)."""

import os
from collections.abc import Iterator
from itertools import product
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from sayso.base.documents import Document, KeyPath
from sayso.base.errors import EvaluationError, InputError
from sayso.base.shapes import error_at, fit
from sayso.relations.files import read_relationships, relationships_from
from sayso.relations.graph import Graph
from sayso.relations.language import parse_model
from sayso.relations.listing import Listing, Related, list_objects, list_users
from sayso.relations.model import Model
from sayso.relations.modules import read_model
from sayso.relations.relationship import Relationship
from sayso.relations.syntax import Restriction


class Outcome(Struct, frozen=True):
    name: str
    status: Literal["passed", "failed", "skipped"]
    detail: str = ""
    line: int = 0


class _Check(Struct, forbid_unknown_fields=True):
    assertions: dict[str, bool]
    user: str | None = None
    users: list[str] = []
    object: str | None = None
    objects: list[str] = []
    context: dict[str, Any] | None = None


class _ListObjects(Struct, forbid_unknown_fields=True):
    user: str
    type: str
    assertions: dict[str, list[str] | None]
    context: dict[str, Any] | None = None


class _UserFilter(Struct, forbid_unknown_fields=True):
    type: str
    relation: str | None = None


class _Users(Struct, forbid_unknown_fields=True):
    users: list[str] | None = None
    excluded_users: list[str] | None = None


class _ListUsers(Struct, forbid_unknown_fields=True):
    object: str
    user_filter: Annotated[list[_UserFilter], Meta(min_length=1)]
    assertions: dict[str, _Users]
    context: dict[str, Any] | None = None


class _WithTuples(Struct, forbid_unknown_fields=True, kw_only=True):
    name: str = ""
    description: str = ""
    tuples: list[Any] | None = None
    tuple_file: str | None = None
    tuple_files: list[str] = []


class _Test(_WithTuples):
    check: list[_Check] = []
    list_objects: list[_ListObjects] = []
    list_users: list[_ListUsers] = []


class _Store(_WithTuples):
    tests: Annotated[list[_Test], Meta(min_length=1)]
    model: str | None = None
    model_file: str | None = None


def run_fga_tests(document: Document) -> list[Outcome]:
    store = fit(document, _Store)
    model = _model(store, document)
    shared = _tuples(store, model, document, ())
    outcomes: list[Outcome] = []
    for at, test in enumerate(store.tests):
        graph = Graph.of(model, shared + _tuples(test, model, document, ("tests", at)))
        name = test.name or f"test {at + 1}"
        for position, check in enumerate(test.check):
            place = ("tests", at, "check", position)
            if bool(check.user) == bool(check.users) or bool(check.object) == bool(check.objects):
                cause = "a check needs one of `user` and `users`, and one of `object` and `objects`"
                raise error_at(document, place, cause)
            outcomes += _checked(name, check, graph, document.line(place))
        for position, objects in enumerate(test.list_objects):
            line = document.line(("tests", at, "list_objects", position))
            outcomes += _objects_listed(name, objects, graph, line)
        for position, users in enumerate(test.list_users):
            line = document.line(("tests", at, "list_users", position))
            outcomes += _users_listed(name, users, graph, line)
    return outcomes


def _model(store: _Store, document: Document) -> Model:
    if store.model and not store.model_file:
        return parse_model(store.model, document.file, document.line(("model",)) + 1)
    if store.model or not store.model_file:
        raise error_at(document, (), "the file needs one of `model` and `model_file`")
    if store.model_file.endswith(".json"):
        fix = "write it as a .fga file, as `fga model transform` does"
        raise error_at(document, ("model_file",), "JSON models are not supported", fix)
    return read_model(_beside(document, store.model_file))


def _tuples(
    holder: _WithTuples, model: Model, document: Document, path: KeyPath
) -> list[Relationship]:
    inline = relationships_from(holder.tuples or (), document, (*path, "tuples"))
    rows = model.checked(inline, document.file)
    for name in filter(None, (holder.tuple_file, *holder.tuple_files)):
        file = _beside(document, name)
        rows += model.checked(read_relationships(file), file)
    return rows


def _beside(document: Document, name: str) -> str:
    return os.path.join(os.path.dirname(document.file), name)


def _checked(test: str, check: _Check, graph: Graph, line: int) -> Iterator[Outcome]:
    users, objects = check.users or [check.user or ""], check.objects or [check.object or ""]
    for user, object, (relation, expected) in product(users, objects, check.assertions.items()):
        try:
            path = graph.check(user, relation, object, check.context)
        except EvaluationError as error:
            wrong = f"could not be checked: {error}"
        else:
            if path is None:
                wrong = "expected true, got false" if expected else ""
            else:
                wrong = "" if expected else f"expected false, got true through {'; '.join(path)}"
        name = f"{test}: {user} {relation} {object}"
        yield Outcome(name, "failed" if wrong else "passed", wrong, line)


def _objects_listed(test: str, asked: _ListObjects, graph: Graph, line: int) -> Iterator[Outcome]:
    for relation, expected in asked.assertions.items():
        try:
            found = _whole(list_objects(graph, asked.user, relation, asked.type, asked.context))
            wrong = _difference(expected, {entry.object for entry in found})
        except (EvaluationError, InputError) as error:
            wrong = f"could not be listed: {error}"
        name = f"{test}: each {asked.type} of which {asked.user} is {relation}"
        yield Outcome(name, "failed" if wrong else "passed", wrong, line)


def _users_listed(test: str, asked: _ListUsers, graph: Graph, line: int) -> Iterator[Outcome]:
    forms = [Restriction(each.type, each.relation).form for each in asked.user_filter]
    for relation, expected in asked.assertions.items():
        try:
            lists = [list_users(graph, asked.object, relation, f, asked.context) for f in forms]
            found = [entry for listing in lists for entry in _whole(listing)]
            wrong = _difference(expected.users, {entry.user for entry in found})
            if not wrong and expected.excluded_users is not None:
                excluded = {user for entry in found for user in entry.excluded}
                wrong = _difference(expected.excluded_users, excluded, "the excluded users")
        except (EvaluationError, InputError) as error:
            wrong = f"could not be listed: {error}"
        name = f"{test}: each {' or '.join(forms)} that is {relation} of {asked.object}"
        yield Outcome(name, "failed" if wrong else "passed", wrong, line)


def _whole(listing: Listing) -> list[Related]:
    for name, cause in listing.unchecked.items():
        raise EvaluationError(f"for {name}, {cause}")
    return listing.entries


def _difference(expected: list[str] | None, found: set[str], what: str = "the list") -> str:
    wanted = set(expected or ())
    sides = {"missing from": wanted - found, "not expected in": found - wanted}
    return "; ".join(f"{how} {what}: {', '.join(sorted(s))}" for how, s in sides.items() if s)
