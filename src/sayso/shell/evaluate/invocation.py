"""Follows a call through its wrappers to each program that runs."""

import re
from posixpath import normpath
from typing import Protocol

from msgspec.structs import replace

from sayso.base.terms import RISK_ORDER, Access, Risk
from sayso.base.text import shortened
from sayso.shell.evaluate import script_parts, variables
from sayso.shell.evaluate.call import Call, Context, Inner, Shell
from sayso.shell.evaluate.forms import command_of, rule_word
from sayso.shell.evaluate.identify import identify
from sayso.shell.evaluate.state import Outcome, State
from sayso.shell.evaluate.trail import note_trail
from sayso.shell.evaluate.values import NUMBER, UNKNOWN, is_known, shown
from sayso.shell.file_use import FileUse
from sayso.shell.handlers.overwrites import watch_emptied
from sayso.shell.limits import MAX_NESTING, LimitError
from sayso.shell.parts import Command

_MAX_LEADS = 16
_SHARE_FOR_SCRIPTS = 0.6
"""Of the budget. A script that uses it up is asked about, and the rest is still judged."""
_LONE_NUMBER = re.compile(f"(?<!,){NUMBER}(?!,)")
"""Not one end of a range of lines, which is only an error when it is missing."""
_COMMITS = re.compile(rf"{NUMBER}\.{{2,3}}{NUMBER}")


class Recorder(Shell, Protocol):
    start: str
    commands: list[Command]


def invoke(call: Call, text: str, shell: Recorder) -> Outcome:
    if call.context.nesting > MAX_NESTING:
        raise LimitError(f"it is nested more than {MAX_NESTING} deep")
    call.file_view.count_step()
    identify(call)
    if call.emptied:
        watch_emptied(call)
    note_trail(call)
    only_names = call.shows_secret and call.file_view.earlier.values_hidden
    if only_names and call.name in ("env", "printenv"):
        call.concerns = ()
    if call.folder != shell.start and call.words and call.name not in ("cd", "pushd", "popd"):
        _show_folder(call)
    if call.risk is not Risk.READ:
        call.file_view.disturbed = True

    command = command_of(call, text)
    states = [call.state]
    outcome = call.outcome or Outcome(states, states, call.output)
    if call.inner:
        return _follow_all(call, command, outcome, shell)
    shell.commands.append(command)
    return outcome


def _follow_all(call: Call, command: Command, outcome: Outcome, shell: Recorder) -> Outcome:
    wrapped = next((i for i in call.inner if not i.apart and isinstance(i.code, list)), None)
    if wrapped is None:
        shell.commands.append(command)
    text, count = command.text, len(shell.commands)
    for inner in call.inner:
        if inner.kind in script_parts.KINDS:
            result = _read_script(call, inner, command, shell)
        else:
            result = _follow(call, inner, command, text if inner is wrapped else "", shell)
        if inner.kind == "shell" and call.words[0] == call.name:
            outcome = result
        elif not inner.apart:
            passed = call.state.after_child(result.passed)
            output = result.output if inner.kind == "plain" and not call.note else UNKNOWN
            outcome = Outcome(passed, call.state.after_child(result.failed), output)
        else:
            states = [after for s in outcome.either() for after in s.after_child(result.either())]
            outcome = Outcome(states, states, outcome.output)
    if call.if_only_reading and _only_read(call, shell.commands[count:]):
        call.same_as = call.if_only_reading
        call.does(f"it only reads on {call.destinations[0].name}")
        shell.commands[count - 1] = command_of(call, text)
    return outcome


def _only_read(call: Call, started: list[Command]) -> bool:
    plain = all(each.risk is Risk.READ and not (each.files or each.tags) for each in started)
    return plain and is_known("".join(call.words))


def invoke_without_numbers(call: Call, text: str, shell: Recorder) -> None:
    """A number can turn out to be nothing, as `$!` often is, and `--ha$!rd` is then `--hard`."""
    words = [
        word if call.name == "git" and _COMMITS.fullmatch(word) else _LONE_NUMBER.sub("", word)
        for word in call.words
        if word.strip(NUMBER) or not word
    ]
    commands, count = shell.commands, len(shell.commands)
    invoke(Call(words, call.state, call.context, call.stdin, shell), text, shell)
    # A second reading that adds nothing would only repeat the question.
    call.file_view.budget.spend(count // 20)
    first = [each for each in commands[:count] if each.text == text]
    commands[count:] = [
        each for each in commands[count:] if not any(_covers(f, each) for f in first)
    ]


def _covers(first: Command, second: Command) -> bool:
    return (
        RISK_ORDER(first.risk) >= RISK_ORDER(second.risk)
        and {*first.files, *first.tags} >= {*second.files, *second.tags}
        and bool(second.forms or not first.forms)
    )


def with_variables(context: Context, assigned: list[tuple[str, str]]) -> Context:
    """A rule must spell out any variable that is not known to be harmless."""
    if not assigned:
        return context
    every = tuple(rule_word(f"{name}={value}") for name, value in assigned)
    named = tuple(
        word
        for word, (name, value) in zip(every, assigned, strict=True)
        if not variables.is_harmless(name, value)
    )
    leads = dict.fromkeys(lead + words for words in (named, every) for lead in context.leads)
    return replace(
        context, leads=tuple(leads)[:_MAX_LEADS], variables=(*context.variables, *assigned)
    )


def add_hooks(call: Call, assigned: list[tuple[str, str]]) -> None:
    for name, value in assigned:
        if variables.holds_command(name) and variables.loads_code(name, value):
            call.hook(value.lstrip("|"), f"the variable {name} gives it a command to run")


def _show_folder(call: Call) -> None:
    if call.context.remote:
        return
    if is_known(call.folder):
        configures = call.name in ("git", "gh")
        call.add_use(FileUse(call.folder, Access.LIST, passes=True, configures=configures))
    else:
        call.doubt("the folder that it runs in is not known")


def _follow(call: Call, inner: Inner, command: Command, text: str, shell: Recorder) -> Outcome:
    """`text` is given when the inner command takes the call's place."""
    context = with_variables(_inner_context(call, inner, command, bool(text)), call.variables)
    state = call.state
    if inner.kind != "shell":
        kept = {} if inner.kind in ("container", "host") else _environment(call, inner)
        state = State(inner.folder, kept, (), (), state.branches)
    if isinstance(inner.code, str):
        return shell.script(inner.code, state, context, inner.stdin)
    child = Call(inner.code, state, context, inner.stdin, shell)
    add_hooks(child, call.variables)
    if text:
        child.inherit(call)
    return invoke(child, text or " ".join(map(shown, inner.code)), shell)


def _read_script(call: Call, inner: Inner, command: Command, shell: Recorder) -> Outcome:
    assert isinstance(inner.code, str)
    view, commands, count = call.file_view, shell.commands, len(shell.commands)
    kept = _environment(call, inner)
    state = State(inner.folder, kept, (), (), call.state.branches)
    context = Context(variables=call.context.variables, nesting=call.context.nesting + 1)
    around = view.earlier.running, view.steps, view.budget.share
    view.budget.share = _SHARE_FOR_SCRIPTS
    view.earlier.running, view.steps = (*view.earlier.running, normpath(call.path(kept["0"]))), 0
    runner = shortened(shown(kept["0"]), 200)
    try:
        outcome = shell.script(re.sub("[\1-\5]", UNKNOWN, inner.code), state, context, inner.stdin)
        unread = []
    except LimitError as error:
        outcome = Outcome([state], [state])
        unread = [replace(command, risk=Risk.UNKNOWN, note=f"{runner} cannot be read: {error}")]
    view.earlier.running, view.steps, view.budget.share = around
    commands[count:] = script_parts.parts_that_count(commands[count:], inner.kind, runner) + unread
    # Most scripts end in `exit`, which ends only them.
    return outcome if outcome.either() else Outcome([state], [state])


def _environment(call: Call, inner: Inner) -> dict[str, str]:
    """A variable that the command set may or may not have been exported already."""
    kept = dict.fromkeys(call.state.variables, UNKNOWN)
    kept.pop("PWD", None)
    if inner.kind == "root" or call.name == "env":
        kept["HOME"] = UNKNOWN
    return kept | dict(call.context.variables) | dict(call.variables) | call.parameters


def _inner_context(call: Call, inner: Inner, command: Command, wraps: bool) -> Context:
    context = call.context
    remote = inner.kind if inner.kind in ("container", "host") else ""
    hidden = (
        bool(remote) or inner.kind == "package" or call.named_only or call.words[:1] != [call.name]
    )
    outer, outer_proposal = context.outer, context.outer_proposal
    if wraps:
        mine = tuple(map(rule_word, call.words[: len(call.words) - len(inner.code)]))
        extended = tuple(lead + mine for lead in context.leads)
        if hidden and (call.risk is not Risk.READ or call.named_only):
            leads = extended
        else:
            leads = extended + context.leads if inner.kind == "runner" else context.leads + extended
    else:
        leads = () if hidden and call.risk is not Risk.READ else context.leads
        outer, outer_proposal = command.forms, command.proposal
    return Context(
        programs=command.programs,
        plain=command.plain,
        leads=leads[:_MAX_LEADS],
        outer=outer,
        outer_proposal=outer_proposal,
        variables=context.variables,
        remote=context.remote if context.remote == "host" else remote or context.remote,
        sealed=call.sealed or inner.kind in ("root", "hook"),
        nesting=context.nesting + 1,
    )
