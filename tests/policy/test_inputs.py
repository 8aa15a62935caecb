"""A simple `input` is checked without the validator, and must come to the same answers."""

from itertools import product

import jsonschema_rs
import pytest

from sayso.base.errors import InputError
from sayso.policy.inputs import compile_input

ABSENT = object()
VALUES = [ABSENT, "text", 1, 1.0, 1.5, True, None, [], {}]


@pytest.mark.parametrize("required", [[], ["a"], ["b", "a"], ["c"]])
@pytest.mark.parametrize("kind", ["string", "integer", "boolean", "number"])
def test_it_accepts_what_the_validator_does(kind, required):
    schema = {"type": "object", "properties": {"a": {"type": kind}, "b": {}}, "required": required}
    problem_with = compile_input(schema)
    validator = jsonschema_rs.validator_for(schema | {"additionalProperties": False})
    for values in product(VALUES, repeat=3):
        given = {n: value for n, value in zip("abc", values, strict=True) if value is not ABSENT}
        assert (problem_with(given) is None) == validator.is_valid(given), given


@pytest.mark.parametrize("required", [["a", "a"], "a", [1], [["a"]]])
def test_a_malformed_list_of_required_names_stops_the_load(required):
    with pytest.raises(InputError, match="not a usable JSON Schema"):
        compile_input({"properties": {"a": {}}, "required": required})
