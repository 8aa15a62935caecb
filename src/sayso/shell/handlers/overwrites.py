"""A copy or a move onto a file that exists, which loses that file unless git can restore it."""

from collections.abc import Iterator
from posixpath import normpath

from sayso.base.terms import Access
from sayso.shell.evaluate.call import Call
from sayso.shell.evaluate.values import Found, is_known
from sayso.shell.file_use import FileUse

_MOST_ASKED_OF_GIT = 10


def watch_replacing(call: Call, source: str, target: str) -> None:
    """`target` is the path that `source` becomes."""
    path, origin, view = call.path(target), call.path(source), call.file_view
    if call.context.remote or not is_known(path) or path.startswith("/dev/"):
        return
    path, origin = normpath(path), normpath(origin)
    is_edit = origin in view.written and path in view.read  # as in `jq … a > b && mv b a`
    piled = view.arrivals.get(path, origin) != origin and origin not in view.departed
    # Several finds may arrive one after another, each on top of the last.
    piled = piled or (isinstance(source, Found) and call.name.endswith("mv"))
    if is_edit or path in view.departed:
        lost = []
    elif piled and not call.is_folder(path):
        lost = [path]
    else:
        lost = _not_restorable(call, path, [*_in_the_way(call, origin, path)])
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


def _not_restorable(call: Call, target: str, paths: list[str]) -> list[str]:
    is_restorable = call.file_view.surroundings.is_restorable
    if len(paths) > 1 and is_restorable(target):
        return []
    lost = [path for path in paths[:_MOST_ASKED_OF_GIT] if not is_restorable(path)]
    return lost or paths[_MOST_ASKED_OF_GIT:][:1]
