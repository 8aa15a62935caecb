"""One way that the shell may stand when it reaches a command."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from sayso.shell.evaluate.values import NUMBER, UNKNOWN, Items, is_known
from sayso.shell.grammar.nodes import Function
from sayso.shell.limits import MAX_STATES, MAX_VARIABLES, LimitError


class State(Struct, frozen=True):
    folder: str
    """UNKNOWN after a `cd` that cannot be followed."""
    variables: dict[str, str] = {}
    exported: tuple[str, ...] = ()
    pushed: tuple[str, ...] = ()
    """The folders that `popd` goes back to."""
    branches: dict[str, str] = {}
    """What this command has checked out so far, by repository. Empty text is a detached HEAD."""
    functions: dict[str, Function] = {}
    locals: tuple[str, ...] | None = None
    """The variables that the running function has made its own. None outside a function."""

    def assign(self, name: str, value: str) -> "State":
        if len(self.variables) > MAX_VARIABLES:
            raise LimitError(f"it sets more than {MAX_VARIABLES} variables")
        return replace(self, variables={**self.variables, name: value})

    def export(self, name: str) -> "State":
        return self if name in self.exported else replace(self, exported=(*self.exported, name))

    def move(self, folder: str) -> "State":
        return replace(self.assign("OLDPWD", self.folder), folder=folder)

    def with_parameters(self, parameters: dict[str, str]) -> "State":
        kept = {name: value for name, value in self.variables.items() if not _is_parameter(name)}
        return replace(self, variables=kept | parameters)

    def enter_function(self, arguments: list[str]) -> "State":
        return replace(self.with_parameters(parameters_of(arguments)), locals=())

    def return_to(self, caller: "State") -> "State":
        restored = {name: value for name, value in caller.variables.items() if _is_parameter(name)}
        restored |= dict.fromkeys(self.locals or (), UNKNOWN)
        return replace(self.with_parameters(restored), locals=caller.locals)

    def after_child(self, children: Iterable["State"]) -> list["State"]:
        """A child process takes its folder and variables with it, but a checkout stays."""
        changed = [child.branches for child in children if child.branches is not self.branches]
        return [self, *(replace(self, branches=branches) for branches in changed)]


class Outcome(Struct):
    passed: list[State]
    failed: list[State]
    output: str = UNKNOWN

    def either(self) -> list[State]:
        return self.passed if self.passed is self.failed else distinct(self.passed + self.failed)


def parameters_of(arguments: list[str]) -> dict[str, str]:
    """`$@`, `$1` and so on. What is not known may be several words or none, and shift the rest."""
    parameters: dict[str, str] = {"@": Items(arguments)}
    for index, word in enumerate(arguments):
        if is_known(word) or set(arguments[index:]) == {word}:
            parameters[str(index + 1)] = word
        if not is_known(word):
            break
    return parameters


def _is_parameter(name: str) -> bool:
    return name == "@" or (name.isdigit() and name != "0")


def distinct(states: list[State]) -> list[State]:
    kept: list[State] = []
    for state in states:
        if state not in kept:
            kept.append(state)
    return kept if len(kept) <= MAX_STATES else [merge(kept)]


def merge(states: list[State]) -> State:
    """One state that allows for all of them."""
    first = states[0]
    scopes = [state.locals for state in states]
    return State(
        _common({state.folder for state in states}),
        _merged([state.variables for state in states]),
        tuple(sorted({name for state in states for name in state.exported})),
        first.pushed if all(state.pushed == first.pushed for state in states) else (),
        _merged([state.branches for state in states]),
        # A function that only some of them have becomes a program that is not known.
        {n: f for n, f in first.functions.items() if all(s.functions.get(n) is f for s in states)},
        None if None in scopes else tuple(sorted({n for names in scopes for n in names or ()})),
    )


def _merged(tables: list[dict[str, str]]) -> dict[str, str]:
    names = {name for table in tables for name in table}
    return {name: _common({table.get(name, UNKNOWN) for table in tables}) for name in names}


def _common(values: set[str]) -> str:
    if len(values) == 1:
        return values.pop()
    return NUMBER if all(value == NUMBER or value.isdigit() for value in values) else UNKNOWN
