"""Turns the text of a model into a `Model`."""

from typing import TYPE_CHECKING

from sayso.base.errors import InputError
from sayso.relations.model import Model
from sayso.relations.parser import Parser
from sayso.relations.soundness import faults
from sayso.relations.syntax import ConditionDefinition, Conditions, Types

if TYPE_CHECKING:
    from sayso.relations.conditions import RowCondition

MAX_MODEL_LENGTH = 1_000_000


def parse_model(text: str, file: str = "", first_line: int = 1) -> Model:
    """`first_line` is the line of `file` on which `text` starts."""
    if len(text) > MAX_MODEL_LENGTH:
        cause = f"the model is longer than the limit of {MAX_MODEL_LENGTH:,} characters"
        raise InputError(cause, file=file, line=first_line)
    return build_model(*Parser(text, file, first_line).parse(), file)


def build_model(types: Types, conditions: Conditions, file: str) -> Model:
    for line, (cause, fix) in faults(types, conditions):
        raise InputError(cause, fix, file=file, line=line)
    return Model(types, {name: _compile(each, file) for name, each in conditions.items()})


def _compile(definition: ConditionDefinition, file: str) -> "RowCondition":
    from sayso.relations.conditions import RowCondition  # CEL is slow to import

    try:
        return RowCondition(definition)
    except InputError as error:
        raise InputError(error.cause, error.fix, file=file, line=definition.line) from None
