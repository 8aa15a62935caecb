"""Splits a call into the parts that are judged one by one."""

from __future__ import annotations

import re
from posixpath import normpath
from typing import Any

from msgspec.structs import replace

from sayso.base.addresses import host_of
from sayso.base.terms import RISK_ORDER, Access, Effect, Reason, Risk
from sayso.base.text import shortened
from sayso.core.branch_effects import is_in_throwaway_repository, with_branch
from sayso.core.case import Case
from sayso.core.destinations import judge_destinations
from sayso.core.files import denied_names, judge_file
from sayso.core.like_commands import search_uses
from sayso.core.parts import Part
from sayso.policy.compiled import FileArgument
from sayso.policy.patterns import MISSING, ArgumentPath
from sayso.shell.limits import LimitError
from sayso.shell.parts import Command, Destination, FileUse, Tag

MAX_PATHS = 10_000
MAX_PATH_LENGTH = 4096

_FILE_OPERATION = {
    Access.LIST: "filesystem.read",
    Access.READ: "filesystem.read",
    Access.WRITE: "filesystem.write",
    Access.DELETE: "filesystem.delete",
}
# No user part and no backslash: URL parsers disagree about where such a host ends.
_ORIGIN = re.compile(r"(https?)://([\w.-]+|\[[0-9a-f:.]+\])(?::(\d{1,5}))?(?:[/?#]|\Z)", re.I)
_KEEP_THEIR_SOURCES = {"tee", "touch", "cp", "sed", "chmod", "mkdir"}
_BODIES = ("body", "data", "json", "form", "payload", "content")
_DEFAULT_PORTS = {("http", "80"), ("https", "443")}


def parts_of(case: Case) -> list[Part]:
    operation, decision = case.operation, case.decision
    if operation.server_tool:
        return _server_tool_parts(case)
    own = Part(operation.name, operation.name, operation.risk or Risk.UNKNOWN, decision.targets)
    if operation.sql and case.statement:
        from sayso.core.statements import judge_statement

        judge_statement(case, operation.sql, case.statement, own)
    if operation.url:
        decision.targets.extend(_origins(case, operation.url))
        own.text = shortened(" ".join([own.text, *decision.targets]), 1000)
        own.destinations = _web_destinations(case, operation.url)
    if not (operation.files or operation.command):
        if own.destinations:
            judge_destinations(case, [own])
        return [own]

    parts = []
    for argument in operation.files:
        parts += _argument_parts(case, argument)
    if case.call.search:
        seen = {part.file.path for part in parts if part.file}
        uses = (
            u for u in search_uses(case, case.call.search) if u.unsearched or u.path not in seen
        )
        parts += [_file_part(case, use, None, may_be_own=False) for use in uses]
    if operation.command:
        parts += _command_parts(case, operation.command)
    if not parts:
        raise case.refuse("target", Reason.NO_TARGET, "it names no file")
    stated = operation.risk and RISK_ORDER(operation.risk)
    if own.destinations or (stated and all(stated > RISK_ORDER(part.risk) for part in parts)):
        own.risk = operation.risk or Risk.READ
        parts.insert(0, own)
    return _noted(case, parts, decision.targets)


def _server_tool_parts(case: Case) -> list[Part]:
    from sayso.core.server_tools import judge_server_tool

    own, uses = judge_server_tool(case)
    own.tags = tuple(tag for each in own.tags for tag in with_branch(case, each))
    files = [part for argument in case.operation.files for part in _argument_parts(case, argument)]
    files += [_file_part(case, use, None, may_be_own=False) for use in uses]
    parts = [*{part.text: part for part in files}.values()]
    # A tool that only reads or writes files is remembered by them, as a host's own is.
    if not parts or own.targets or own.concerns or own.note:
        parts.insert(0, own)
    return _noted(case, parts, own.targets)


def _noted(case: Case, parts: list[Part], targets: list[str]) -> list[Part]:
    """Puts the parts' destinations, files and evidence in the decision."""
    judge_destinations(case, parts)
    paths = [part.file.path for part in parts if part.file]
    case.decision.targets = [*dict.fromkeys([*targets, *paths])]
    case.decision.checks.append({"step": "target", "ok": True, "parts": _evidence(parts)})
    return parts


def _argument_parts(case: Case, argument: FileArgument) -> list[Part]:
    source, machine = argument.source, case.facts.machine
    values = source.values(case.args)
    if argument.optional and values == [MISSING]:
        return []
    if len(values) > MAX_PATHS:
        message = f"it names more than {MAX_PATHS:,} paths"
        raise case.refuse("target", Reason.INVALID_ARGUMENTS, message)
    parts = []
    for value in values:
        if type(value) is not str or not 0 < len(value) <= MAX_PATH_LENGTH:
            raise case.refuse("target", Reason.NO_TARGET, f"`{source.text}` is not a path")
        if case.call.absolute_paths and (not value.startswith("/") or value != value.strip()):
            message = f"`{source.text}` must be an absolute path"
            raise case.refuse("target", Reason.INVALID_ARGUMENTS, message)
        for path in _readings(case, value):
            use = FileUse(path, argument.access, tree=machine.is_folder(path))
            parts.append(_file_part(case, use, None, may_be_own=len(case.operation.files) == 1))
    return parts


def _readings(case: Case, value: str) -> list[str]:
    """Tools differ on `~`, and on whether `..` is applied before symlinks. Each way counts."""
    machine = case.facts.machine
    paths = [value if value.startswith("/") else f"{case.cwd()}/{value}"]
    if value == "~" or value.startswith("~/"):
        paths.insert(0, machine.user_home() + value[1:])
    if ".." in value:
        paths += [normpath(p) for p in paths if machine.resolve(normpath(p)) != machine.resolve(p)]
    return paths


def _command_parts(case: Case, source: ArgumentPath) -> list[Part]:
    from sayso.shell.analysis import analyse  # only policies with a shell pay for the parser

    values = source.values(case.args)
    # A list would be a command's words to some tools and several commands to others.
    listed = type((case.args or {}).get(source.argument)) is list and len(source.steps) == 1
    if listed or not all(type(value) is str and value.strip() for value in values):
        raise case.refuse("target", Reason.NO_TARGET, f"`{source.text}` is not a command")
    assert case.policy.catalogue is not None
    denied = denied_names(case)
    parts = []
    for value in values:
        try:
            commands = analyse(
                value, case.cwd(), case.facts.machine, case.policy.catalogue, case.budget, denied
            )
        except LimitError as error:
            message = f"{error}; split it up, or put it in a script"
            raise case.refuse("target", Reason.INVALID_ARGUMENTS, message) from None
        if sum(len(command.files) for command in commands) > MAX_PATHS:
            message = f"it names more than {MAX_PATHS:,} paths"
            raise case.refuse("target", Reason.INVALID_ARGUMENTS, message)
        # Something else in the call could move a file that matters onto the run's own.
        tidy = case.policy.cleans_own_files and len(values) == 1
        tidy = tidy and not any(map(may_move_files, commands))
        for command in commands:
            text = shortened(command.text, 1000)
            part = Part(case.operation.name, text, command.risk, [text], command)
            if command.tags:
                part.tags = tuple(tag for each in command.tags for tag in with_branch(case, each))
            part.destinations, part.concerns = command.destinations, command.concerns
            parts.append(part)
            files = [_file_part(case, use, part, may_be_own=tidy) for use in command.files]
            if part.tags and is_in_throwaway_repository(case, command, files, commands):
                part.tags = tuple(tag for tag in part.tags if "branch" not in tag.effect)
            parts += files
    return parts


def may_move_files(command: Command) -> bool:
    """Whether what it writes could be the only copy of something that was elsewhere."""
    writes = any(use.access is Access.WRITE and not use.redirect for use in command.files)
    return writes and command.program not in _KEEP_THEIR_SOURCES


def _file_part(case: Case, use: FileUse, owner: Part | None, *, may_be_own: bool) -> Part:
    file = judge_file(case, use, may_be_own=may_be_own)
    if use.unshown and file.secret and (file.inside or _is_own_setting(case, file.path)):
        file = replace(file, concerns=())
    name = file.path.removeprefix(f"{case.run.root}/")
    return Part(
        operation=_FILE_OPERATION[use.access],
        text=f"{'replace' if use.replaced else use.access} {name}",
        risk=file.risk,
        targets=[name],
        command=owner.command if owner else None,
        file=file,
        tags=(Tag(Effect.ENV_EDIT, name),) if file.edits_env else (),
        owner=owner,
    )


def _is_own_setting(case: Case, path: str) -> bool:
    return path.startswith(f"{case.facts.machine.user_home()}/.")


def _web_destinations(case: Case, source: ArgumentPath) -> tuple[Destination, ...]:
    operation, args = case.operation, case.args or {}
    sends = operation.risk in (Risk.WRITE, Risk.DESTRUCTIVE) or any(map(args.get, _BODIES))
    sends = sends or any(file.access is Access.READ for file in operation.files)
    urls = dict.fromkeys(source.values(args))
    return tuple(Destination(host_of(url), sends, url) for url in urls)


def _origins(case: Case, source: ArgumentPath) -> list[str]:
    origins: dict[str, None] = {}
    for value in source.values(case.args):
        if type(value) is not str or not (url := _ORIGIN.match(value)):
            raise case.refuse("target", Reason.NO_TARGET, f"`{source.text}` is not a web address")
        scheme, host, port = url[1].lower(), url[2].lower(), url[3]
        usual = port is None or (scheme, port) in _DEFAULT_PORTS
        origins[f"{scheme}://{host}" if usual else f"{scheme}://{host}:{port}"] = None
    return list(origins)


def _evidence(parts: list[Part]) -> list[dict[str, Any]]:
    """A command is shown with the risk of its files too, or `rm` would appear as a read."""
    shown: list[dict[str, Any]] = []
    command: dict[str, Any] = {}
    for part in parts:
        evidence: dict[str, Any] = {"part": part.text, "risk": part.risk}
        if part.file:
            evidence["path"] = part.file.path
        if part.destinations:
            evidence["destinations"] = [*dict.fromkeys(each.name for each in part.destinations)]
        if part.tags:
            evidence["effects"] = [" ".join(filter(None, (t.effect, t.target))) for t in part.tags]
        if part.owner:
            command["risk"] = max(command["risk"], part.risk, key=RISK_ORDER)
        else:
            command = evidence
        shown.append(evidence)
    return shown
