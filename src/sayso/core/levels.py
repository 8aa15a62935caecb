"""The Sandbox step: the tightest level at which a command can work, and what that spares asking."""

import re

from msgspec.structs import replace

from sayso.base.terms import Reason, Risk
from sayso.base.text import shortened
from sayso.core.case import Case
from sayso.core.command_kinds import (
    is_git,
    is_git_in_scratch,
    is_project_code,
    needs_of,
    sees_only_the_run,
)
from sayso.core.confinement import Level
from sayso.core.confinement_limits import can_be_confined, confinement_of
from sayso.core.parts import Part
from sayso.core.planted_code import (
    has_stand_in,
    programs_in_project,
    runs_install_scripts,
    runs_planted_code,
)
from sayso.shell.parts import Command, Form

_VARIABLE = "SAYSO_SANDBOX"
_ASSIGNMENT = r"""\w+=(?:"[^"]*"|'[^']*'|[^\s"'])* +"""
_PREFIX = re.compile(rf"""(?:(?:export|env) +)?(?:{_ASSIGNMENT})*?{_VARIABLE}=["']?([^\s"';]*)""")
_WISHES = {
    "online": "it asks for the network, which its sandbox would not give it",
    "off": "it asks to run outside the sandbox",
}


def choose_level(case: Case) -> None:
    if not (case.policy.sandbox and case.operation.command):
        return
    commands = [(part, part.command) for part in case.parts if part.command and not part.file]
    code = [part for part, command in commands if is_project_code(command)]
    if not (case.call.sandbox and can_be_confined(case)):
        _hold_if_required(case, commands, code)
        return

    wishes = {wish for _, command in commands if (wish := _wish(case, command))}
    # Git in scratch space touches neither the project's history nor its settings.
    others = [(part, c) for part, c in commands if not is_git_in_scratch(case, part, c)]
    needs = {needs_of(case, command): part for part, command in reversed(others)}
    gits = [part for part, command in others if is_git(command)]
    history = [part for part in gits if part.risk not in (Risk.READ, Risk.UNKNOWN)]
    level: Level | None = "online" if "online" in wishes or "network" in needs else "offline"
    if "off" in wishes or "credentials" in needs:
        level = None
    in_project = programs_in_project(case)
    if level is None:
        code = [
            part
            for part, c in commands
            if is_project_code(c) or has_stand_in(c, in_project) or runs_planted_code(case, part, c)
        ]
        _hold_if_required(case, commands, code)

    if wishes:
        _hold_wishes(case, commands, code, "off" if level is None else "online")
    elif level != "offline" or history:
        joined = needs.get("credentials") or needs.get("network") or history[0]
        _hold_joined(case, code, joined, level)
    if level == "offline":
        for part in case.parts:
            part.confined = _counts_as_edit(part) and not any(part is each for each in history)
        for part, command in commands:
            if sees_only_the_run(command):
                part.concerns = ()
    if level:
        # Even `git status` runs what the settings of a repository that a script made tell it to.
        runs_code = bool(code) or any(
            c.runs_code or is_git(c) or runs_install_scripts(c) or has_stand_in(c, in_project)
            for _, c in commands
        )
        limits = confinement_of(case, level, runs_code=runs_code)
        case.decision.confinement = replace(
            limits, git="writes" if history else "reads" if gits else ""
        )
        case.decision.sandbox = level


def _hold_if_required(case: Case, commands: list[tuple[Part, Command]], code: list[Part]) -> None:
    """`docker compose up`, or the hook of a `git push`, does what the project's files say."""
    if case.policy.sandbox and case.policy.sandbox.required:
        led = [part for part, c in commands if c.needs == "credentials" and c.risk is Risk.EXECUTE]
        _hold(code + led, "the policy requires the sandbox for code, and this call is not confined")


def _counts_as_edit(part: Part) -> bool:
    if part.file:
        return part.risk is Risk.EXECUTE and not part.file.concerns
    return part.command is not None and part.risk in (Risk.WRITE, Risk.EXECUTE, Risk.UNKNOWN)


def _wish(case: Case, command: Command) -> str:
    """What the prefix asks for. A script behind it, as in `bash -c`, has it in its forms."""
    typed = _VARIABLE in command.text and _PREFIX.match(command.text)
    wish = typed[1] if typed else next(filter(None, map(_wish_in, command.forms)), "")
    if wish not in ("", "offline", *_WISHES):
        message = f"{_VARIABLE} is `online` or `off`, not `{shortened(wish, 40)}`"
        raise case.refuse("sandbox", Reason.INVALID_ARGUMENTS, message)
    return wish if wish in _WISHES else ""


def _wish_in(form: Form) -> str:
    for word in form.words:
        name, is_assignment, value = (word or "").partition("=")
        if not is_assignment or name == _VARIABLE:
            return value
    return ""


def _hold_wishes(
    case: Case, commands: list[tuple[Part, Command]], code: list[Part], granted: str
) -> None:
    """The whole command gets what one part asks for. Only a rule that spells that out covers it."""
    coded = set(map(id, code))
    for part, command in commands:
        if (wish := _wish(case, command)) or id(part) in coded:
            part.held = _WISHES[granted]
            wanted = granted if id(part) in coded else wish
            forms = tuple(form for form in command.forms if _wish_in(form) == wanted)
            part.command, part.unruled = replace(command, forms=forms), not forms


def _hold_joined(case: Case, code: list[Part], joined: Part, level: Level | None) -> None:
    other = f"`{shortened(joined.text, 60)}`"
    gain = {None: "runs outside the sandbox", "online": "has the network"}.get(level)
    if code == [joined]:
        _hold(code, f"it may be the project's own code, and it {gain or 'can change git history'}")
    elif code:
        _hold(code, f"sent together with {other}, it {gain or 'can change git history'}")
        for part in code:  # a rule for it was made with the sandbox around it
            part.unruled = level != "offline" and part is not joined
        case.decision.advice = (
            f"Or send {other} as a command of its own, so that the rest runs in the sandbox."
        )


def _hold(parts: list[Part], why: str) -> None:
    for part in parts:
        part.held = why
