"""One way that the shell may stand when it reaches a command."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from sayso.shell.limits import MAX_STATES, MAX_VARIABLES, LimitError
from sayso.shell.values import NUMBER, UNKNOWN


class State(Struct, frozen=True):
    folder: str
    """UNKNOWN after a `cd` that cannot be followed."""
    variables: dict[str, str] = {}
    exported: tuple[str, ...] = ()
    pushed: tuple[str, ...] = ()
    """The folders that `popd` goes back to."""
    branches: dict[str, str] = {}
    """What this command has checked out so far, by repository. Empty text is a detached HEAD."""

    def assign(self, name: str, value: str) -> "State":
        if len(self.variables) > MAX_VARIABLES:
            raise LimitError(f"it sets more than {MAX_VARIABLES} variables")
        return replace(self, variables={**self.variables, name: value})

    def export(self, name: str) -> "State":
        return self if name in self.exported else replace(self, exported=(*self.exported, name))

    def move(self, folder: str) -> "State":
        return replace(self.assign("OLDPWD", self.folder), folder=folder)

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


def distinct(states: list[State]) -> list[State]:
    kept: list[State] = []
    for state in states:
        if state not in kept:
            kept.append(state)
    return kept if len(kept) <= MAX_STATES else [merge(kept)]


def merge(states: list[State]) -> State:
    """One state that allows for all of them."""
    first = states[0]
    return State(
        _common({state.folder for state in states}),
        _merged([state.variables for state in states]),
        tuple(sorted({name for state in states for name in state.exported})),
        first.pushed if all(state.pushed == first.pushed for state in states) else (),
        _merged([state.branches for state in states]),
    )


def _merged(tables: list[dict[str, str]]) -> dict[str, str]:
    names = {name for table in tables for name in table}
    return {name: _common({table.get(name, UNKNOWN) for table in tables}) for name in names}


def _common(values: set[str]) -> str:
    if len(values) == 1:
        return values.pop()
    return NUMBER if all(value == NUMBER or value.isdigit() for value in values) else UNKNOWN
