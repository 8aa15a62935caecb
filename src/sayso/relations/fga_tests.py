"""Runs the `check` assertions of an OpenFGA store file (`.fga.yaml`)."""

import os
from collections.abc import Iterator
from itertools import product
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from sayso.base.documents import Document, KeyPath
from sayso.base.errors import EvaluationError
from sayso.base.reading import read_text
from sayso.base.shapes import error_at, fit
from sayso.relations.files import read_relationships, relationships_from
from sayso.relations.graph import Graph
from sayso.relations.language import MAX_MODEL_LENGTH, parse_model
from sayso.relations.model import Model
from sayso.relations.relationship import Relationship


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


class _Listing(Struct):
    assertions: dict[str, Any]


class _WithTuples(Struct, forbid_unknown_fields=True, kw_only=True):
    name: str = ""
    description: str = ""
    tuples: list[Any] | None = None
    tuple_file: str | None = None
    tuple_files: list[str] = []


class _Test(_WithTuples):
    check: list[_Check] = []
    list_objects: list[_Listing] = []
    list_users: list[_Listing] = []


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
        for listing in (*test.list_objects, *test.list_users):
            why = "only `check` assertions are run"
            outcomes += [Outcome(f"{name}: {each}", "skipped", why) for each in listing.assertions]
    return outcomes


def _model(store: _Store, document: Document) -> Model:
    if store.model and not store.model_file:
        return parse_model(store.model, document.file, document.line(("model",)) + 1)
    if store.model or not store.model_file:
        raise error_at(document, (), "the file needs one of `model` and `model_file`")
    if store.model_file.endswith((".mod", ".json")):
        cause = "modules and JSON models are not supported"
        raise error_at(document, ("model_file",), cause, "write the model as one .fga file")
    file = _beside(document, store.model_file)
    return parse_model(read_text(file, MAX_MODEL_LENGTH), file)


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
