"""Models that are split into modules, which an `fga.mod` file lists."""

import os
from bisect import bisect_right
from collections.abc import Sequence

from msgspec import Struct

from sayso.base.errors import InputError
from sayso.base.reading import parse_yaml, read_text
from sayso.base.shapes import error_at, fit
from sayso.relations.language import MAX_MODEL_LENGTH, build_model, parse_model
from sayso.relations.model import Model
from sayso.relations.parser import Parser
from sayso.relations.syntax import Conditions, TypeDefinition, Types

_MOST_MODULES = 1000


class _Manifest(Struct, forbid_unknown_fields=True):
    schema: str | float
    contents: list[str]


def module_names(file: str, text: str) -> list[str]:
    """The files that a model file names, relative to its folder. Only a `.mod` file names any."""
    if not file.lower().endswith(".mod"):
        return []
    document = parse_yaml(text, file)
    manifest = fit(document, _Manifest)
    if str(manifest.schema) != "1.2":
        raise error_at(document, ("schema",), "modules need schema 1.2", "write `schema: '1.2'`")
    if not 0 < len(manifest.contents) <= _MOST_MODULES:
        cause = f"`contents` must list 1 to {_MOST_MODULES:,} files"
        raise error_at(document, ("contents",), cause, "list the .fga file of each module")
    names: list[str] = []
    for at, given in enumerate(manifest.contents):
        name = os.path.normpath(given.replace("\\", "/"))
        if name.startswith(("/", "../")) or not name.endswith(".fga") or not name.isprintable():
            fix = "name a .fga file in this folder, or below it"
            raise error_at(document, ("contents", at), f"{given[:80]!r} cannot be a module", fix)
        if name in names:
            raise error_at(document, ("contents", at), f"`{name}` is listed twice", "keep one")
        names.append(name)
    return names


def module_path(file: str, name: str) -> str:
    return os.path.join(os.path.dirname(file), name)


def read_model(file: str) -> Model:
    text = read_text(file, MAX_MODEL_LENGTH)
    names = module_names(file, text)
    modules = [(name, read_text(module_path(file, name), MAX_MODEL_LENGTH)) for name in names]
    return parse_model_file(file, text, modules)


def parse_model_file(file: str, text: str, modules: Sequence[tuple[str, str]]) -> Model:
    """`modules` has the text for each of the file's `module_names`."""
    if not (names := module_names(file, text)):
        return parse_model(text, file)
    if names != [name for name, _ in modules]:
        raise InputError("the modules that it lists have not been read", file=file)
    if sum(len(text) for _, text in modules) > MAX_MODEL_LENGTH:
        cause = f"the modules are longer than the limit of {MAX_MODEL_LENGTH:,} characters"
        raise InputError(cause, file=file)
    # Lines are counted on through the modules, so that a line alone tells its file.
    starts = [1]
    for _, module in modules:
        starts.append(starts[-1] + module.count("\n") + module.count("\r") + 1)
    try:
        return build_model(*_joined([text for _, text in modules], starts), "")
    except InputError as error:
        at = bisect_right(starts, error.line) - 1
        path, line = module_path(file, names[at]), error.line - starts[at] + 1
        raise InputError(error.cause, error.fix, file=path, line=line) from None


def _joined(texts: Sequence[str], starts: Sequence[int]) -> tuple[Types, Conditions]:
    types: Types = {}
    conditions: Conditions = {}
    extensions: list[TypeDefinition] = []
    for text, start in zip(texts, starts, strict=False):
        extensions += Parser(text, "", start).parse_module(types, conditions)
    for extension in extensions:
        if (type := types.get(extension.name)) is None:
            cause = f"there is no type `{extension.name}` to extend"
            raise InputError(cause, "define it in one of the modules", line=extension.line)
        for name, relation in extension.relations.items():
            if type.relations.setdefault(name, relation) is not relation:
                cause = f"the type `{type.name}` has a relation `{name}` already"
                raise InputError(cause, "keep one of them", line=relation.line)
    return types, conditions
