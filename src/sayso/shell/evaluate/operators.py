"""Arithmetic, and the operators of `${name…}`."""

import re
from fnmatch import fnmatchcase

from sayso.shell.budget import Budget
from sayso.shell.evaluate import variables
from sayso.shell.evaluate.state import State
from sayso.shell.evaluate.values import NUMBER, TEMPORARY, UNKNOWN, is_known
from sayso.shell.grammar.nodes import Text, Variable

_LONGEST_CUT = 1000
_IDENTIFIER = re.compile(r"(?<![\w#])[A-Za-z_]\w*")
_ASSIGNED = re.compile(r"(\w+)\s*(?:(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)|(?:\+\+|--)\s*(\w+)")


def check_arithmetic(expression: str, state: State) -> tuple[list[str], str]:
    """The variables that it assigns, and a doubt: bash runs `a[$(cmd)]` found in any value."""
    assigned = [first or second for first, second in _ASSIGNED.findall(expression)]
    values = [state.variables.get(name, "0") for name in _IDENTIFIER.findall(expression)]
    safe = (
        not re.search(r"[\0\[$`]|\b(_|BASH\w+|REPLY)\b", expression)
        and all(re.fullmatch(r"[-\d\s\x01]*", value) for value in values)
        and not any(variables.loads_code(name, NUMBER) for name in assigned)
    )
    return assigned, "" if safe else "arithmetic on text that is not known can run code"


def operate(value: str, variable: Variable, operand: str, budget: Budget) -> str:
    operator = variable.operator
    if operator == "length":
        return NUMBER
    if value and is_known(value) and operator in (":-", "-", ":?", "?"):
        return value
    if TEMPORARY in value:
        return UNKNOWN
    plain = all(isinstance(piece, Text) and not piece.quoted for piece in variable.operand)
    if (
        not is_known(value)
        or not plain
        or len(value) > _LONGEST_CUT
        or re.search(r"[\[(]", operand)
    ):
        return UNKNOWN
    budget.spend(len(value) * (2 + len(value) // 100 + len(operand) // 10))
    cuts = range(len(value) + 1)
    if operator in ("#", "##"):
        kept = [value[cut:] for cut in cuts if fnmatchcase(value[:cut], operand)]
    elif operator in ("%", "%%"):
        kept = [value[:cut] for cut in reversed(cuts) if fnmatchcase(value[cut:], operand)]
    else:
        return UNKNOWN
    return kept[0 if len(operator) == 1 else -1] if kept else value
