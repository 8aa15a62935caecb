"""Follows a call through its wrappers, and states each program that runs as a `Command`."""

import shlex
from typing import Protocol

from msgspec.structs import replace

from sayso.base.terms import Access, Risk
from sayso.shell import variables
from sayso.shell.call import Call, Context, Inner, Shell, Words
from sayso.shell.identify import identify
from sayso.shell.limits import MAX_NESTING, LimitError
from sayso.shell.parts import Command, FileUse, Form
from sayso.shell.state import Outcome, State
from sayso.shell.values import UNKNOWN, is_known, shown

_MAX_LEADS = 16


class Recorder(Shell, Protocol):
    start: str
    commands: list[Command]


def invoke(call: Call, text: str, shell: Recorder) -> Outcome:
    if call.context.nesting > MAX_NESTING:
        raise LimitError(f"it is nested more than {MAX_NESTING} deep")
    call.ground.count_step()
    identify(call)
    if call.folder != shell.start and call.words and call.name not in ("cd", "pushd", "popd"):
        _show_folder(call)
    if call.risk is not Risk.READ:
        call.ground.disturbed = True

    wrapped = next((i for i in call.inner if not i.apart and isinstance(i.code, list)), None)
    command = _command(call, text)
    if wrapped is None:
        shell.commands.append(command)
    states = [call.state]
    outcome = call.outcome or Outcome(states, states, call.output)
    for inner in call.inner:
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
    return outcome


def with_variables(context: Context, assigned: list[tuple[str, str]]) -> Context:
    """A rule must spell out any variable that is not known to be harmless."""
    if not assigned:
        return context
    every = tuple(_word(f"{name}={value}") for name, value in assigned)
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
        call.files.append(FileUse(call.folder, Access.LIST))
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
        child.risk, child.note = call.risk, call.note
        child.files, child.tags = call.files, call.tags
    return invoke(child, text or shown(" ".join(inner.code)), shell)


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
        mine = tuple(map(_word, call.words[: len(call.words) - len(inner.code)]))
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


def _command(call: Call, text: str) -> Command:
    context = call.context
    files = tuple(call.files if len(call.files) < 2 else dict.fromkeys(call.files))
    tags = tuple(dict.fromkeys(call.tags))
    if not call.words:
        return Command(text, call.risk, context.programs, files, tags, note=call.note)
    words = tuple(map(_word, call.words))
    name = call.name or None
    plain = [(name, *words[1:])]
    plain += ((name, *map(_word, spelling)) for spelling in call.spellings)
    if name and (listed := call.catalogue.known_name(name)) != name:
        plain += [(listed, *each[1:]) for each in plain]
    plain += (tuple(map(_word, tail)) for tail in call.tails)
    forms, proposal = ((), None) if call.sealed else _forms(call, words)
    return Command(
        text,
        call.risk,
        (*context.programs, call.name or shown(call.words[0])),
        files,
        tags,
        forms,
        (*context.plain, *dict.fromkeys(plain)),
        proposal,
        call.note,
    )


def _forms(call: Call, words: Words) -> tuple[tuple[Form, ...], str | None]:
    context = call.context
    if call.open_ended:
        words = (*words, None)
    own = [(words, call.fixed)]
    dropped = len(call.harmless)
    if dropped:
        short = tuple(word for index, word in enumerate(words) if index - 1 not in call.harmless)
        own.insert(0, (short, max(call.fixed - dropped, 1)))
    if call.words[0] != call.name and call.in_system_folder:
        own += [((call.name, *each[1:]), fixed) for each, fixed in own]
    forms = tuple(Form(lead + w, len(lead) + fixed) for lead in context.leads for w, fixed in own)
    if not forms:
        return context.outer, context.outer_proposal
    proposal = None
    if call.proposed is not None and call.risk not in (Risk.UNKNOWN, Risk.DESTRUCTIVE):
        kept = call.proposed - dropped if call.proposed > 1 else call.proposed
        if call.risk is Risk.READ and any(f.tree and f.access is Access.WRITE for f in call.files):
            kept = 0  # `cp*` would cover every later write by cp
        proposal = _proposal(forms[0].words, len(context.leads[0]) + kept if kept else 0)
    return forms + context.outer, proposal


def _proposal(words: Words, kept: int) -> str | None:
    leading = words[:kept] if kept else words
    known = [word for word in leading if word is not None]
    if len(known) < len(leading) or known[-1].endswith("*"):
        return None
    return shlex.join(known) + ("*" if kept else "")


def _word(word: str) -> str | None:
    return word if is_known(word) else None
