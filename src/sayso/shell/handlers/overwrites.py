"""A copy or a move onto a file that exists, which loses that file unless git can restore it."""

from collections.abc import Iterator
from posixpath import dirname, normpath

from sayso.base.terms import Access
from sayso.shell.evaluate.call import Call
from sayso.shell.evaluate.values import Found, is_known
from sayso.shell.file_use import FileUse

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
