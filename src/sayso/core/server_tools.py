"""Judges a call to a tool of an MCP server, by what that server's catalogue says of it."""

from __future__ import annotations

import re
from posixpath import normpath
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import msgspec

from sayso.base.addresses import UNTOLD, host_of, is_loopback, repository_of
from sayso.base.secrets import holds_token
from sayso.base.terms import RISK_ORDER, Access, Effect, Reason, Risk
from sayso.base.text import shortened
from sayso.core.case import Case
from sayso.core.like_commands import as_command
from sayso.core.parts import Part
from sayso.policy.compiled import ServerTool
from sayso.shell.parts import Command, Destination, FileUse, Tag

if TYPE_CHECKING:
    from sayso.policy.server_catalogues import ToolEntry

_SLOT = re.compile(r"\{(\w+)\}")
_NAME = re.compile(r"(?!\.+\Z)[\w.-]{1,200}", re.ASCII)
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*):(?!\d+(?:[/?#]|\Z))", re.I)


def judge_server_tool(case: Case) -> tuple[Part, list[FileUse]]:
    """The tool's own part, and the files that it uses beside those of its `files` arguments."""
    operation, tool = case.operation, case.operation.server_tool
    assert tool is not None
    own = Part(operation.name, operation.name, Risk.UNKNOWN, [])
    entry = next((each for each in tool.entries if _fits(case, each)), None)
    if entry is None:
        name = shortened(case.call.tool, 200)
        own.text = name
        own.note = f"the catalogue of {tool.server} lacks it; `sayso map {name} --risk R` adds it"
        return own, []
    own.risk, own.note = entry.risk, entry.does
    own.tags = tuple(map(Tag, entry.effects))
    uses = _relative_paths(case, tool)
    if entry.goes_to:
        own.destinations = (Destination(_destination(case, entry), entry.sends),)
    if entry.url and (url := _text(case, entry.url)):
        uses += _open(own, url)
    own.targets = [each.name for each in own.destinations]
    if entry.branch:
        branch = _text(case, entry.branch).removeprefix("refs/").removeprefix("heads/")
        own.tags += (Tag(Effect.BRANCH_WRITE, branch or None),)
    if entry.statement:
        _judge_statement(case, tool, own, "\n;\n".join(_texts(case, entry.statement)))
    if entry.like:
        uses += _judge_like(case, own, entry)
    if entry.prints_secret:
        own.concerns += ("it shows secrets, such as a session's cookies or a key",)
    _check_what_leaves(case, own)
    own.unruled = UNTOLD in own.targets
    own.text = shortened(" ".join([own.text, *own.targets]), 1000)
    return own, uses


def _fits(case: Case, entry: ToolEntry) -> bool:
    return all(_given(case, name) in values for name, values in entry.when.items())


def _given(case: Case, name: str) -> Any:
    """Some servers read `Owner` as `owner`, so another spelling must not hide an argument."""
    args = case.args or {}
    if any(key != name and key.casefold() == name.casefold() for key in args):
        raise case.refuse("input", Reason.INVALID_ARGUMENTS, f"`{name}` is spelled another way")
    return args.get(name)


def _text(case: Case, name: str) -> str:
    """Empty if it is left out."""
    value = _given(case, name)
    if value is not None and type(value) is not str:
        raise case.refuse("target", Reason.NO_TARGET, f"`{name}` is not text")
    return value or ""


def _texts(case: Case, name: str) -> list[str]:
    value = _given(case, name)
    if type(value) is list and all(type(each) is str for each in value):
        return value
    return [*filter(None, [_text(case, name)])]


def _relative_paths(case: Case, tool: ServerTool) -> list[FileUse]:
    """A server stays where the host started it, while the agent may have moved."""
    uses = []
    for argument in case.operation.files:
        _given(case, argument.source.argument)
        for path in argument.source.values(case.args):
            if type(path) is str and not path.startswith(("/", "~/")):
                if tool.catalogue.absolute_paths:
                    message = f"`{argument.source.text}` must be an absolute path"
                    raise case.refuse("target", Reason.INVALID_ARGUMENTS, message)
                uses.append(FileUse(f"{case.run.root}/{path}", argument.access))
    return uses


def _destination(case: Case, entry: ToolEntry) -> str:
    """A search may leave out the repository, or its owner too. A change may not."""
    names = []
    for piece in entry.goes_to.split("/"):
        slot = _SLOT.fullmatch(piece)
        name = _text(case, slot[1]) if slot else piece
        if not name and entry.risk is Risk.READ:
            break
        if slot and not _NAME.fullmatch(name):
            raise case.refuse("target", Reason.NO_TARGET, f"`{slot[1]}` is not a name")
        names.append(name)
    return UNTOLD if names == [UNTOLD] else repository_of(f"https://{'/'.join(names)}")


def _open(own: Part, url: str) -> list[FileUse]:
    if url == "about:blank":
        return []
    found = _SCHEME.match(url)
    scheme = found[1].lower() if found else "https"
    # A browser drops tabs and line breaks from an address, and takes `\` for `/`.
    if file := re.fullmatch(r"file://(?:localhost)?(/[^\s\\?#]*)(?:[?#].*)?", url, re.I):
        path = unquote(file[1])
        if "\0" not in path:
            return [FileUse(each, Access.READ) for each in dict.fromkeys([path, normpath(path)])]
    name = host_of(url) if scheme in ("http", "https") else UNTOLD
    own.destinations = (Destination(name, False, url),)
    if name == UNTOLD:
        own.risk, own.note = Risk.UNKNOWN, "it opens something that is no plain web address"
    return []


def _judge_statement(case: Case, tool: ServerTool, own: Part, statement: str) -> None:
    """Only the server knows where its database is, so it counts as being on another machine."""
    if not statement.strip():
        raise case.refuse("target", Reason.NO_TARGET, "it holds no statement")
    local = tool.catalogue.local_database
    # A client that is sent to another machine shows whether the statement changes anything.
    far = as_command(case, ["psql", "-h", "database.invalid", "-c", statement])
    commands = as_command(case, ["psql", "-h", "localhost", "-c", statement]) if local else far
    changes = any(each.sends for command in far for each in command.destinations)
    _take_on(own, commands)
    if RISK_ORDER(own.risk) <= RISK_ORDER(Risk.EXECUTE):
        own.note = f"it runs a statement that {'changes' if changes else 'reads'} the database"
    own.targets = ["changes" if changes else "queries"]
    if not local:
        own.destinations = (Destination(f"service:{tool.server}", changes),)


def _judge_like(case: Case, own: Part, entry: ToolEntry) -> list[FileUse]:
    words: list[str] = []
    for word in entry.like:
        words += _texts(case, slot[1]) if (slot := _SLOT.fullmatch(word)) else [word]
    home = case.facts.machine.user_home
    words = [home() + word[1:] if word.startswith("~/") else word for word in words]
    commands = as_command(case, words)
    own.risk = Risk.READ
    _take_on(own, commands)
    own.targets = [_text(case, entry.files[0].source)]
    return [use for command in commands for use in command.files]


def _take_on(own: Part, commands: tuple[Command, ...]) -> None:
    worst = max(commands, key=lambda command: RISK_ORDER(command.risk))
    if RISK_ORDER(worst.risk) > RISK_ORDER(own.risk):
        own.risk, own.note = worst.risk, worst.note
    own.tags += tuple(tag for command in commands for tag in command.tags)
    own.concerns += tuple(concern for command in commands for concern in command.concerns)


def _check_what_leaves(case: Case, own: Part) -> None:
    far = [each.name for each in own.destinations if not is_loopback(each.name)]
    if far and holds_token(msgspec.json.encode(case.args).decode().replace("\\n", "\n")):
        own.sends_secret = True
        own.concerns += (f"it may send a key or token to {shortened(far[0], 200)}",)
