"""Walks the syntax tree, keeping every state that the shell may be in."""

import re
from itertools import pairwise

from msgspec.structs import replace

from sayso.base.terms import Risk
from sayso.shell.catalogue.lookup import Catalogue
from sayso.shell.evaluate import variables
from sayso.shell.evaluate.call import Call, Context
from sayso.shell.evaluate.expansion import Expander
from sayso.shell.evaluate.file_view import FileView
from sayso.shell.evaluate.hidden_values import hides_values
from sayso.shell.evaluate.invocation import invoke, invoke_without_numbers
from sayso.shell.evaluate.preparation import prepare
from sayso.shell.evaluate.state import Outcome, State, distinct, merge
from sayso.shell.evaluate.values import FILE_TEXT, NUMBER, UNKNOWN, FileText, Found, is_known, shown
from sayso.shell.grammar import nodes
from sayso.shell.grammar.nodes import Node, Simple
from sayso.shell.grammar.parser import parse
from sayso.shell.limits import MAX_CODE, LimitError
from sayso.shell.parts import Command

_OWN_NAME = re.compile(r"(?!command_not_found|chpwd|pre(cmd|exec)|periodic|zsh|TRAP)[\w-]+")
"""A function that the shell does not call by itself."""
_MAX_TURNS = 300
"""A `for` over more values than this is followed once, with a value that is not known."""


class Walker:
    def __init__(self, start: str, file_view: FileView, catalogue: Catalogue) -> None:
        self.start = start
        self.file_view = file_view
        self.catalogue = catalogue
        self.commands: list[Command] = []
        self.context = Context()
        self.stdin: str | None = None
        self.visited: list[State] = []
        """Every state inside the present loop, since `break` and `continue` may leave from any."""
        self.uncalled: dict[str, tuple[nodes.Function, State]] = {}
        self.running: list[str] = []

    def script(self, text: str, state: State, context: Context, stdin: str | None) -> Outcome:
        around = self.context, self.stdin
        self.context, self.stdin = context, stdin
        try:
            if not is_known(text):
                self.doubt(shown(text), "part of its script is not known until it runs")
            self.file_view.budget.spend(min(len(text), MAX_CODE) // 4)
            outcome = self.walk(parse(text.replace(NUMBER, UNKNOWN)), [state])
            while self.uncalled and not context.nesting:  # a later command may call them
                _, (function, defined) = self.uncalled.popitem()
                self._apart(function.body, [defined.enter_function([UNKNOWN, UNKNOWN])])
            return outcome
        finally:
            self.context, self.stdin = around

    def doubt(self, text: str, note: str) -> None:
        context = self.context
        self.commands.append(
            Command(text, Risk.UNKNOWN, context.programs, plain=context.plain, note=note)
        )

    def walk(self, node: Node, states: list[State]) -> Outcome:
        if isinstance(node, Simple):
            return self._each(node, states)
        if isinstance(node, nodes.Pipeline):
            return self._pipeline(node, states)
        # Of several commands, any may take only part of the input.
        stdin = self.stdin
        if stdin and not isinstance(stdin, Found | FileText) and is_known(stdin):
            self.stdin = stdin + UNKNOWN
        outcome = self._compound(node, states)
        self.stdin = stdin
        return outcome

    def _compound(self, node: Node, states: list[State]) -> Outcome:
        match node:
            case nodes.Sequence():
                outcome = Outcome(states, [])
                for item in node.items:
                    outcome = self.walk(item, outcome.either())
                return Outcome(outcome.passed, outcome.failed)
            case nodes.If():
                return self._if(node, states)
            case nodes.Not():
                outcome = self.walk(node.body, states)
                return Outcome(outcome.failed, outcome.passed)
            case nodes.Subshell():
                return self._apart(node.body, states)
            case nodes.Loop():
                return self._loop(node.body, states)
            case nodes.For():
                return _either([s for state in states for s in self._for(node, state)])
            case nodes.Case():
                return self._case(node, states)
            case nodes.Redirected():
                return _either([s for state in states for s in self._redirected(node, state)])
            case nodes.Function():
                return self._define(node, states)
            case nodes.Doubt():
                self.doubt(shown(node.text), node.note)
                seen = self.walk(node.visible, states).either() if node.visible else []
                return _either(states + seen)
        raise AssertionError(node)

    def _if(self, node: nodes.If, states: list[State]) -> Outcome:
        test = self.walk(node.test, states)
        # A branch that seems out of reach is still judged.
        then = self.walk(node.then, test.passed or states) if node.then else None
        otherwise = self.walk(node.otherwise, test.failed or states) if node.otherwise else None
        passed = then.passed if then else test.passed
        failed = otherwise.failed if otherwise else test.failed
        if otherwise and test.failed:
            passed = passed + otherwise.passed
        if then:
            failed = failed + then.failed
        outcome = Outcome(distinct(passed), distinct(failed))
        # `$(cd dir && pwd)`, by which most scripts find their own folder.
        moves = isinstance(node.test, Simple) and node.test.words[:1] == ["cd"]
        if moves and then and not otherwise and not test.failed:
            outcome.output = then.output
        return outcome

    def _apart(self, node: Node, states: list[State]) -> Outcome:
        inside = self.walk(node, states)
        children = inside.either()
        changed = [child for child in children if all(child.branches != s.branches for s in states)]
        after = distinct([each for state in states for each in state.after_child(changed)])
        return Outcome(after, after, inside.output)

    def _pipeline(self, node: nodes.Pipeline, states: list[State]) -> Outcome:
        stdin = self.stdin
        for stage, following in pairwise(node.stages):
            self.file_view.earlier.values_hidden = hides_values(stage, following)
            outcome = self._apart(stage, states)
            states, self.stdin = outcome.passed, outcome.output
        self.file_view.earlier.values_hidden = False
        last = self.walk(node.stages[-1], states)
        self.stdin = stdin
        after = distinct(states + last.either())  # zsh runs the last stage in the shell itself
        return Outcome(after, after, last.output)

    def _loop(self, body: Node, states: list[State]) -> Outcome:
        for turn in range(12):
            reached = distinct(states + self._turn(body, states))
            if turn:
                reached = [merge(reached)]
            if reached == states:
                return Outcome(states, states)
            states = reached
        raise LimitError("a loop keeps changing what its commands mean")

    def _turn(self, body: Node, states: list[State]) -> list[State]:
        around, self.visited = self.visited, []
        after = self.walk(body, states).either()
        self.file_view.budget.spend(5 + sum(len(state.variables) for state in after))
        jumps, self.visited = self.visited, around + self.visited
        return distinct(after + jumps)

    def _for(self, node: nodes.For, state: State) -> list[State]:
        expander = Expander(state, self.file_view, self._substitute)
        values = list(dict.fromkeys(expander.words(node.values)))
        if expander.doubt or variables.loads_code(node.name, UNKNOWN):
            self.doubt(f"for {node.name}", expander.doubt or f"it changes {node.name}")
        if len(values) > _MAX_TURNS:
            values = [NUMBER if all(value.isdigit() for value in values) else UNKNOWN]
        repeats = len(values) < len(node.values) or not all(map(is_known, values))
        states, ends = [state], [state]
        for value in values or [UNKNOWN]:
            states = [each.assign(node.name, value) for each in states]
            states = (
                self._loop(node.body, states).passed if repeats else self._turn(node.body, states)
            )
            ends = [merge(ends + states)] if self.visited else states
        return ends if values else [state]

    def _case(self, node: nodes.Case, states: list[State]) -> Outcome:
        self._each(Simple("case", [], [":", *node.words], []), states)
        return _either(states + [s for arm in node.arms for s in self.walk(arm, states).either()])

    def _redirected(self, node: nodes.Redirected, state: State) -> list[State]:
        stdin = self.stdin
        call, _ = self._prepare(node.redirects, state)
        invoke(call, node.redirects.text, self)
        self.stdin = call.stdin
        after = self.walk(node.body, [state]).either()
        self.stdin = stdin
        return [state, *after]

    def _define(self, node: nodes.Function, states: list[State]) -> Outcome:
        # The shell may outlive this command, and a later `ls` would still be judged as ls.
        if not _OWN_NAME.fullmatch(node.name) or self.catalogue.knows(node.name):
            self.doubt(shown(node.text), f"it changes what `{shown(node.name)}` runs")
        if not self.file_view.earlier.running:  # a script's functions end with it
            self.uncalled[node.text] = node, states[0] if states else State(self.start)
        return _either([replace(s, functions={**s.functions, node.name: node}) for s in states])

    def _call(self, function: nodes.Function, call: Call, node: Simple) -> Outcome:
        arguments, call.words = call.words[1:], []
        if node.assignments:
            call.doubt("it sets a variable for a function")
        invoke(call, shown(node.text), self)
        self.uncalled.pop(function.text, None)
        self.running.append(function.name)
        stdin, self.stdin = self.stdin, call.stdin
        around, self.visited = self.visited, []
        ends = self._turn(function.body, [call.state.enter_function(arguments)])
        self.visited = around + [state.return_to(call.state) for state in self.visited]
        self.stdin = stdin
        self.running.pop()
        return _either([state.return_to(call.state) for state in ends])

    def _each(self, node: Simple, states: list[State]) -> Outcome:
        if len(states) == 1:
            return self._simple(node, states[0])
        outcomes = [self._simple(node, state) for state in states or [State(self.start)]]
        outputs = {outcome.output for outcome in outcomes}
        if not states:  # after `exit`: judged, but it leads nowhere
            return Outcome([], [])
        return Outcome(
            distinct([state for outcome in outcomes for state in outcome.passed]),
            distinct([state for outcome in outcomes for state in outcome.failed]),
            outputs.pop() if len(outputs) == 1 else UNKNOWN,
        )

    def _simple(self, node: Simple, state: State) -> Outcome:
        call, diverted = self._prepare(node, state)
        may_not_start = bool(node.redirects and call.files) or call.risk is not Risk.READ
        if call.words and call.words[0] in ("break", "continue", "return"):
            self.visited.append(state)
        function = state.functions.get(call.words[0]) if call.words else None
        if function and function.name not in self.running:
            outcome = self._call(function, call, node)
        else:
            outcome = invoke(call, text := shown(node.text), self)
            if NUMBER in "".join(call.words):
                invoke_without_numbers(call, text, self)
        if may_not_start and outcome.failed is not outcome.passed:
            outcome.failed = distinct([*outcome.failed, state])
        if self.file_view.earlier.trapped:
            self._check_traps(node, outcome.either() or [state])
        if diverted:
            outcome.output = UNKNOWN
        return outcome

    def _check_traps(self, node: Simple, states: list[State]) -> None:
        view = self.file_view
        view.budget.spend(len(view.earlier.trapped) * (1 + len(view.arrivals)))
        for depth, name, path in view.earlier.trapped:
            here = name and depth == self.context.nesting
            changed = here and any(state.variables.get(name, path) != path for state in states)
            if changed or any(f"{each}/".startswith(f"{path}/") for each in view.arrivals):
                note = "it changes what a trap will delete"
                self.commands.append(Command(shown(node.text), Risk.DESTRUCTIVE, note=note))

    def _prepare(self, node: Simple, state: State) -> tuple[Call, bool]:
        expander = Expander(state, self.file_view, self._substitute)
        return prepare(node, expander, self.context, self.stdin, self)

    def _substitute(self, body: Node, state: State) -> str:
        if isinstance(body, Simple) and not body.words and not body.assignments:
            self.walk(body, [state])
            return FILE_TEXT  # `$(<file)`
        stdin = self.stdin
        self.stdin = stdin if stdin is None else UNKNOWN
        inside = self.walk(body, [state])
        self.stdin = stdin
        if any(after.branches != state.branches for after in inside.either()):
            self.doubt("$(…)", "it changes the git branch inside a substitution")
        return inside.output


def _either(states: list[State]) -> Outcome:
    states = distinct(states)
    return Outcome(states, states)
