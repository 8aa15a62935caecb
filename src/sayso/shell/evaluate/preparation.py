"""What the shell does before it starts a program: expansions, assignments and redirects."""

import re

from msgspec.structs import replace

from sayso.base.terms import Access, Risk
from sayso.shell.evaluate import variables
from sayso.shell.evaluate.call import Call, Context, Shell
from sayso.shell.evaluate.expansion import Expander
from sayso.shell.evaluate.invocation import add_hooks, with_variables
from sayso.shell.evaluate.state import Outcome, State
from sayso.shell.evaluate.values import FILE_TEXT, NUMBER, UNKNOWN, Items
from sayso.shell.file_use import FileUse
from sayso.shell.grammar.nodes import Redirect, Simple

_DESCRIPTOR = re.compile(r"\d*-?")
_PRINTERS = frozenset(
    {"echo", "printf", "print", "cat", "tee", "yes", "base64", "xxd", "od", "hexdump", "rev"}
    | {"cut", "head", "tail", "tr", "sed", "awk", "jq", "fold", "sort", "expr", "basename"}
)
_ZSH_SETTINGS = ("cdpath", "module_path", "NULLCMD", "READNULLCMD")


def prepare(
    node: Simple, expander: Expander, around: Context, stdin: str | None, shell: Shell
) -> tuple[Call, bool]:
    """The call with its words expanded, and whether its output goes elsewhere."""
    state = expander.state
    words = expander.words(node.words)
    expander.file_view.budget.spend(2 * len(words) + len(node.text) // 20 + 8 * len(state.exported))
    special = expander.inherited or expander.globbed or expander.doubt or state.exported
    if not (special or node.assignments or node.redirects):
        return Call(words, state, around, stdin, shell), False
    assigned = []
    for name, word in node.assignments:
        assigned.append((name, expander.text(word)))
        expander.file_view.budget.spend(2 + len(state.variables) // 50)
        expander.state = expander.state.assign(*assigned[-1])
    after = expander.state
    expander.state = state if words else after
    context = around
    if words and (assigned or state.exported):
        exported = [(name, state.variables.get(name, UNKNOWN)) for name in state.exported]
        context = with_variables(around, exported + assigned)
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
    for name in expander.inherited and dict.fromkeys(expander.inherited):
        _weigh_inherited(call, name, [own for own, _ in assigned])
    for pattern in expander.globbed:  # even `echo /etc/*` shows what is there
        folder, _, start = re.split(r"[*?[]", pattern)[0].rpartition("/")
        if folder := folder or _top(pattern):
            call.add_use(FileUse(call.path(folder), Access.LIST, passes=len(start) > 2))
    return call, diverted


def _weigh_inherited(call: Call, name: str, assigned: list[str]) -> None:
    program = call.words[0].rpartition("/")[2] if call.words else ""
    if program in ("[", "[[", "test"):
        return
    if name == "SAYSO_HOME" and (call.note or program not in ("echo", "printf", "ls")):
        call.use(call.file_view.surroundings.state_folder(), Access.READ)
    if not variables.holds_secret(name) or (program, name) == ("sayso", "SAYSO_RUN"):
        return
    if program in ("", "export", "local", "declare"):
        names = assigned or [word.partition("=")[0] for word in call.words[1:]]
        call.file_view.earlier.secret_variables.update(dict.fromkeys(names, name))
    if program in _PRINTERS and not call.file_view.earlier.values_hidden:
        call.prints_secret(f"it prints ${name}, which may be a secret")
        call.sealed = True  # a rule for one of these must not become a way to print any secret
    elif program:
        call.at_least(Risk.EXECUTE, f"it uses ${name}, which may be a secret")


def _top(pattern: str) -> str:
    return "/" if pattern.startswith("/") else ""


def _keep_assignments(call: Call, assigned: list[tuple[str, str]], after: State) -> None:
    if call.words:
        return
    for name, value in assigned:
        if name in _ZSH_SETTINGS or (name in ("path", "fpath") and isinstance(value, Items)):
            call.seal(f"in zsh, the variable {name} can change which code runs")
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
                call.reads_nothing = target == "/dev/null"
            else:  # `1<file >/dev/stdout` would open the file again, for writing
                call.doubt("it opens a file on another descriptor")
        if operator != "<":
            call.use(target, Access.WRITE)
            if ">>" not in operator and operator != "<>" and not target.startswith("/dev/"):
                call.emptied += (target,)
    return ">" in operator and descriptor in ("", "1")
