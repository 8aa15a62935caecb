"""The conditions that a relationship can carry, and the types of their parameters."""

import ipaddress
import math
import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any

import msgspec
from cel_expr_python import cel

from sayso.base.cel import Condition, holds_nul
from sayso.base.errors import EvaluationError, InputError
from sayso.relations.parser import CEL_STRING
from sayso.relations.syntax import ConditionDefinition


class RowCondition:
    def __init__(self, definition: ConditionDefinition) -> None:
        self.name = definition.name
        self.parameters = definition.parameters
        variables = {name: _cel_type(type) for name, type in self.parameters.items()}
        environment = cel.NewEnv(variables=variables, functions=_address_functions())
        self._condition = Condition(_with_any_null(definition), environment)

    def validate(self, stored: Mapping[str, Any]) -> None:
        """A row may give any of the parameters; the rest arrive with each check."""
        for name, value in stored.items():
            if name not in self.parameters:
                raise InputError(
                    f"the condition `{self.name}` has no parameter {name!r}",
                    "use " + ", ".join(f"`{known}`" for known in self.parameters),
                )
            self._argument(name, value)

    def holds(self, stored: Mapping[str, Any] | None, context: Mapping[str, Any] | None) -> bool:
        # The row's own values win, or a caller could move the deadline that it sets.
        given = {**(context or {}), **(stored or {})}
        if missing := [f"`{name}`" for name in self.parameters if name not in given]:
            raise EvaluationError(
                f"the condition `{self.name}` needs {', '.join(missing)} in the context"
            )
        try:
            arguments = {name: self._argument(name, given[name]) for name in self.parameters}
        except InputError as error:
            raise EvaluationError(error.cause) from None
        return self._condition.holds(arguments)

    def _argument(self, name: str, value: Any) -> Any:
        type = self.parameters[name]
        try:
            return _convert(value, type)
        except (ValueError, OverflowError, RecursionError, msgspec.ValidationError):
            example = _SCALARS[_split(type)[1]].example
            raise InputError(
                f"`{name}` of the condition `{self.name}` is not a valid {type}",
                f"write values like {example}",
            ) from None


def _with_any_null(definition: ConditionDefinition) -> str:
    """OpenFGA lets an address be compared with null, and CEL does not let bytes."""
    if "ipaddress" not in " ".join([definition.source, *definition.parameters.values()]):
        return definition.source
    pieces = re.compile(rf"{CEL_STRING}|(?<![\w.])(null)\b", re.DOTALL)
    return pieces.sub(lambda piece: "dyn(null)" if piece[1] else piece[0], definition.source)


def _split(type: str) -> tuple[str, str]:
    """`list<int>` as `list` and `int`; a scalar has no container."""
    container, _, item = type.removesuffix(">").rpartition("<")
    return container, item


def _cel_type(type: str) -> cel.Type:
    container, item = _split(type)
    inner = _SCALARS[item].type
    if container == "list":
        return cel.Type.List(inner)
    return cel.Type.Map(cel.Type.STRING, inner) if container == "map" else inner


def _convert(value: Any, type: str) -> Any:
    container, item = _split(type)
    convert = _SCALARS[item].convert
    if container == "list":
        return [convert(each) for each in msgspec.convert(value, list[Any])]
    if container == "map":
        entries = msgspec.convert(value, dict[str, Any])
        return {_text(key): convert(each) for key, each in entries.items()}
    return convert(value)


def _anything(value: Any) -> Any:
    if holds_nul(value):
        raise ValueError("CEL cuts strings at NUL")
    return value


def _text(value: Any) -> str:
    return msgspec.convert(_anything(value), str)


def _whole(value: Any, lowest: int) -> int:
    number = msgspec.convert(value, int, strict=False)  # OpenFGA takes "3" and 3.0 too
    if not lowest <= number < lowest + 2**64:
        raise ValueError("more than 64 bits")
    return number


def _double(value: Any) -> float:
    number = msgspec.convert(value, float, strict=False)
    if not math.isfinite(number):
        raise ValueError("not finite")
    return number


def _timestamp(value: Any) -> datetime:
    moment = msgspec.convert(value, datetime)
    if moment.tzinfo is None:
        raise ValueError("no time zone")
    return moment.astimezone(UTC)


@cache
def _duration_reader() -> cel.Expression:
    return cel.NewEnv(variables={"text": cel.Type.STRING}).compile("duration(text)")


def _duration(value: Any) -> timedelta:
    if not isinstance(value, timedelta):
        value = _duration_reader().eval(data={"text": _text(value)}).value()
    if not isinstance(value, timedelta):
        raise ValueError("not a duration")
    return value


def _address(value: Any) -> bytes:
    """The library has no custom types, so an address travels as the bytes of its usual text."""
    address = ipaddress.ip_address(_text(value))
    # `::ffff:10.0.0.1` must not slip past a rule about `10.0.0.0/8`.
    return str(getattr(address, "ipv4_mapped", None) or address).encode()


def _in_cidr(address: bytes, network: str) -> bool:
    return ipaddress.ip_address(address.decode()) in ipaddress.ip_network(network, strict=False)


def _address_functions() -> list[cel.FunctionDecl]:
    address, text = cel.Type.BYTES, cel.Type.STRING
    make = cel.Overload("ipaddress_string", address, [text], impl=_address)
    test = cel.Overload("in_cidr", cel.Type.BOOL, [address, text], is_member=True, impl=_in_cidr)
    return [cel.FunctionDecl("ipaddress", [make]), cel.FunctionDecl("in_cidr", [test])]


class _Scalar(msgspec.Struct):
    type: cel.Type
    convert: Callable[[Any], Any]
    example: str


_SCALARS = {
    "string": _Scalar(cel.Type.STRING, _text, '"text"'),
    "int": _Scalar(cel.Type.INT, lambda value: _whole(value, -(2**63)), "-3"),
    "uint": _Scalar(cel.Type.UINT, lambda value: _whole(value, 0), "3"),
    "double": _Scalar(cel.Type.DOUBLE, _double, "1.5"),
    "bool": _Scalar(cel.Type.BOOL, lambda value: msgspec.convert(value, bool), "true"),
    "timestamp": _Scalar(cel.Type.TIMESTAMP, _timestamp, '"2026-01-31T09:00:00Z"'),
    "duration": _Scalar(cel.Type.DURATION, _duration, '"1h30m"'),
    "ipaddress": _Scalar(cel.Type.BYTES, _address, '"192.0.2.1"'),
    "any": _Scalar(cel.Type.DYN, _anything, '"text"'),
}
