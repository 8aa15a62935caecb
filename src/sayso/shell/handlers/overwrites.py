"""Putting something in the place of a file, which loses it unless git can restore it."""

import re
from collections.abc import Iterator
from posixpath import dirname, normpath

from sayso.base.terms import Access
from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.call import Call
from sayso.shell.evaluate.values import UNKNOWN, FileText, Found, is_known
from sayso.shell.file_use import FileUse

_DATABASE = re.compile(r"\.(db|sqlite3?|duckdb|rdb)\Z")
_LOG = re.compile(r"\.(log|out|err|pid|lock)\Z")
_ASKED_ONE_BY_ONE = 3
_MOST_ASKED_OF_GIT = 60
"""Past this, a file counts as lost, which makes a question rather than a refusal."""


def watch_replacing(call: Call, source: str, target: str) -> None:
    """`target` is the path that `source` becomes."""
    path, origin, view = call.path(target), call.path(source), call.file_view
    if call.context.remote or not is_known(path) or path.startswith("/dev/"):
        return
    path, origin = normpath(path), normpath(origin)
    if is_known(origin) and (call.is_folder(origin) or not view.exists(origin)):
        view.copies.append((path, origin))
    is_edit = origin in view.written and path in view.earlier.read  # as in `jq … a > b && mv b a`
    piled = view.arrivals.get(path, origin) != origin and origin not in view.departed
    # Several finds may arrive one after another, each on top of the last.
    piled = piled or (isinstance(source, Found) and call.name.endswith("mv"))
    if is_edit or path in view.departed:
        lost = []
    elif piled and not call.is_folder(path):
        lost = [path]
    else:
        lost = [each for each in _in_the_way(call, origin, path) if not _is_restorable(call, each)]
    for each in lost:
        call.add_use(FileUse(each, Access.DELETE, replaced=True))


def watch_output(call: Call, target: str) -> None:
    """A download, a conversion or an archive's member takes the place of what is there."""
    path = normpath(call.path(target))
    if call.context.remote or not is_known(path) or path.startswith("/dev/") or target == "-":
        return
    machine = call.file_view.surroundings
    if machine.exists(path) and not machine.is_folder(path) and not _is_restorable(call, path):
        call.add_use(FileUse(path, Access.DELETE, replaced=True))


def watch_emptied(call: Call) -> None:
    """A redirect is an edit, as a file tool's write is, unless it leaves nothing of the file."""
    reads = {normpath(use.path) for use in call.files if use.access is Access.READ}
    if call.stdin == UNKNOWN or isinstance(call.stdin, FileText):
        reads.update(call.file_view.earlier.last_read)
    prints_nothing = call.words in ([], [":"], ["true"], ["cat", "/dev/null"], ["echo", "-n"])
    for target in call.emptied:
        # In `sort a > a`, the file is empty before it is read.
        spoils = normpath(call.path(target)) in reads or _DATABASE.search(target)
        if (spoils or prints_nothing) and not _LOG.search(target):
            watch_output(call, target)


def tee(call: Call, args: Arguments) -> None:
    if not args.has("-a --append"):
        call.emptied += tuple(args.operands)


def converter(call: Call, args: Arguments) -> None:
    """ffmpeg writes its last argument, and with `-y` it does not ask first."""
    if args.has("-y") and args.operands and args.operands[-1] == args.words[-1]:
        watch_output(call, args.words[-1])


def _in_the_way(call: Call, source: str, target: str) -> Iterator[str]:
    view = call.file_view
    if not view.surroundings.exists(target):
        return
    if not view.surroundings.is_folder(target):
        yield target
    elif is_known(source):
        view.budget.spend(20)
        for name in sorted({*view.entries(source)}.intersection(view.entries(target))):
            yield from _in_the_way(call, f"{source}/{name}", f"{target}/{name}")


def _is_restorable(call: Call, path: str) -> bool:
    view = call.file_view
    asked = view.earlier.asked_of_git
    # Among many files, a folder with nothing uncommitted in it answers for all of its own.
    for each in (path,) if len(asked) < _ASKED_ONE_BY_ONE else (dirname(path), path):
        if each in asked or len(asked) < _MOST_ASKED_OF_GIT:
            asked.add(each)
            if view.surroundings.is_restorable(each):
                return True
    return False
