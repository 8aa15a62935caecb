"""What the shell does before it starts a program: expansions, assignments and redirects."""

import re

from msgspec.structs import replace

from sayso.base.terms import Access, Risk
from sayso.shell.evaluate import variables
from sayso.shell.evaluate.call import Call, Context, Shell
from sayso.shell.evaluate.expansion import Expander
from sayso.shell.evaluate.invocation import add_hooks, with_variables
from sayso.shell.evaluate.state import Outcome, State
from sayso.shell.evaluate.values import FILE_TEXT, NUMBER, UNKNOWN
from sayso.shell.grammar.nodes import Redirect, Simple

_DESCRIPTOR = re.compile(r"\d*-?")


def prepare(
    node: Simple, expander: Expander, around: Context, stdin: str | None, shell: Shell
) -> tuple[Call, bool]:
    """The call with its words expanded, and whether its output goes elsewhere."""
    state = expander.state
    words = expander.words(node.words)
    assigned = []
    for name, word in node.assignments:
        assigned.append((name, expander.text(word)))
        expander.state = expander.state.assign(*assigned[-1])
    after = expander.state
    expander.state = state if words else after
    exported = [(name, state.variables.get(name, UNKNOWN)) for name in state.exported]
    context = with_variables(around, exported + assigned if words else [])
    call = Call(words, state, context, stdin, shell)
    if expander.inherited:
        call.inherited = tuple(expander.inherited)
    if assigned:
        add_hooks(call, assigned if words else [])
        _keep_assignments(call, assigned, after)
    diverted = False
    for redirect in node.redirects:
        diverted |= _redirect(call, redirect, expander)
    if call.files:
        call.files = [replace(file, redirect=True) for file in call.files]
    if expander.doubt:
        call.doubt(expander.doubt)
    for name in expander.inherited:
        _weigh_inherited(call, name)
    for pattern in expander.globbed:  # even `echo /etc/*` shows what is there
        call.use(re.split(r"[*?[]", pattern)[0].rpartition("/")[0] or _top(pattern), Access.LIST)
    return call, diverted


def _weigh_inherited(call: Call, name: str) -> None:
    program = call.words[0].rpartition("/")[2] if call.words else ""
    if program in ("[", "[[", "test"):
        return
    if name == "SAYSO_HOME" and (call.note or program not in ("echo", "printf", "ls")):
        call.use(call.file_view.surroundings.state_folder(), Access.READ)
    if program and variables.holds_secret(name) and (program, name) != ("sayso", "SAYSO_RUN"):
        call.at_least(Risk.EXECUTE, f"it uses ${name}, which may be a secret")
        # A rule for these must not become a way to print any secret.
        call.sealed |= program in ("echo", "printf", "cat", "tee")


def _top(pattern: str) -> str:
    return "/" if pattern.startswith("/") else ""


def _keep_assignments(call: Call, assigned: list[tuple[str, str]], after: State) -> None:
    if call.words:
        return
    for name, value in assigned:
        if variables.loads_code(name, value):  # these are exported already, or bind the shell
            call.seal(f"the variable {name} can change which code runs")
            after = after.export(name)
    call.outcome = Outcome([after], [after])


def _redirect(call: Call, redirect: Redirect, expander: Expander) -> bool:
    """Returns whether it takes standard output away."""
    operator, descriptor = redirect.operator, redirect.descriptor
    reads_input = descriptor in ("", "0")
    if operator == "<<<":
        text = expander.text(redirect.target)
        call.stdin = text if reads_input else call.stdin
        return False
    for target in expander.words([redirect.target]):
        if operator in (">&", "<&") and _DESCRIPTOR.fullmatch(target):
            if descriptor == "0" or (operator == "<&" and reads_input):
                call.stdin = UNKNOWN
            continue
        if operator in ("<", "<>"):
            call.use(target.replace(NUMBER, UNKNOWN), Access.READ)
            if reads_input:
                call.stdin = UNKNOWN if target.startswith("/dev/") else FILE_TEXT
            else:  # `1<file >/dev/stdout` would open the file again, for writing
                call.doubt("it opens a file on another descriptor")
        if operator != "<":
            call.use(target, Access.WRITE)
    return ">" in operator and descriptor in ("", "1")
