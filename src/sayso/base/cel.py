"""CEL conditions: compiled once, and true only when they are exactly true."""

import re
from collections.abc import Mapping
from typing import Any

from cel_expr_python import cel

from sayso.base.cel_tree import Node, tree_of
from sayso.base.errors import EvaluationError, InputError

_NOISE = re.compile(r"^\w+: (ERROR: <input>:\d+:\d+: )?| \(in container ''\)| \[\w+\]$")


class Condition:
    """One expression, type-checked against the variables of `environment`."""

    def __init__(self, source: str, environment: cel.Env) -> None:
        self.source = source
        try:
            self._expression = environment.compile(source)
        except RuntimeError as error:
            raise InputError(
                f"the condition `{source}` does not compile: {_plain(error)}",
                "correct the CEL expression",
            ) from None
        if self._expression.return_type() not in (cel.Type.BOOL, cel.Type.DYN):
            raise InputError(
                f"the condition `{source}` does not give true or false", "make it a comparison"
            )

    def tree(self) -> Node:
        return tree_of(self._expression.serialize())

    def holds(self, variables: Mapping[str, Any]) -> bool:
        """The library cuts strings at NUL, so callers refuse what `holds_nul` finds first."""
        try:
            result = self._expression.eval(data=variables)
            value = result.value()
        except Exception as error:
            raise EvaluationError(f"`{self.source}` failed: {self._why(error)}") from None
        # Errors come back as truthy values, so only the two booleans count as answers.
        if value is True or value is False:
            return value
        why = f": {self._why(value)}" if result.type() == cel.Type.ERROR else ""
        raise EvaluationError(f"`{self.source}` gave neither true nor false{why}")

    def _why(self, problem: object) -> str:
        """Without the data that it quotes, which may be a secret, escaped past recognition."""
        cause, quoted = re.split(r"""(?=\s*[:"'])|\Z""", _plain(problem), maxsplit=1)
        return cause + quoted if quoted.strip(" :\"'") in self.source else cause


def holds_nul(value: object) -> bool:
    if isinstance(value, str):
        return "\0" in value
    if isinstance(value, dict):
        return any(holds_nul(key) or holds_nul(item) for key, item in value.items())
    return isinstance(value, list | tuple) and any(map(holds_nul, value))


def _plain(problem: object) -> str:
    return _NOISE.sub("", str(problem).partition("\n")[0])
