"""What a program reaches below a folder without naming it: secret files, and links' far ends."""

from fnmatch import fnmatchcase

from msgspec import Struct

from sayso.base.terms import Access
from sayso.shell.arguments import Arguments
from sayso.shell.call import Call
from sayso.shell.needles import ANYTHING
from sayso.shell.values import Found, is_known, picks

_MOST_LINKED_FOLDERS = 20


class Sieve(Struct):
    """Which of the files below a folder a program takes."""

    picked: tuple[str, ...] = ()
    """Globs. A file that fits one is taken, whatever else is said."""
    others: bool = True
    skipped: tuple[str, ...] = ()
    hidden: bool = True
    ignored: bool = True
    """Whether it takes what git ignores."""
    needles: tuple[str, ...] = ANYTHING
    any_case: bool = False


def reach_below(call: Call, args: Arguments) -> None:
    written = args.entry.written
    if written.follows == "always" or (written.follows and args.has(written.follows)):
        follow_links(call)
    if written.spills:
        sieve = Sieve(skipped=tuple(args.with_role("skips")))
        for path in secrets_taken(call, folders_read(call), sieve):
            call.use(path, Access.READ)


def follow_links(call: Call) -> None:
    machine = call.ground.surroundings
    folders = [(use.path, use.access) for use in call.files if use.tree]
    seen = {machine.resolve(folder) for folder, _ in folders}
    for folder, access in folders:
        made = [name for name, _ in call.ground.links if name.startswith(_inside(call, folder))]
        for link in (*machine.links_below(folder), *made):
            is_folder = call.is_folder(link)
            call.use(link, access, is_folder)
            if is_folder and (end := machine.resolve(link)) not in seen:
                if len(seen) > _MOST_LINKED_FOLDERS:
                    call.doubt("it follows more links than can be checked")
                    return
                seen.add(end)
                folders.append((link, access))


def _inside(call: Call, folder: str) -> str:
    return call.ground.surroundings.resolve(folder).rstrip("/") + "/"


def folders_read(call: Call) -> list[str]:
    whole = (use for use in call.files if use.tree and not use.some)
    return [use.path for use in whole if use.access is Access.READ]


def secrets_found(call: Call, words: list[str], wanted: tuple[str, ...], fold: bool) -> list[str]:
    """The secret files among those that an earlier search hands on."""
    paths = []
    for found in dict.fromkeys(w for w in words if isinstance(w, Found) and not w.screened):
        every = found.unsifted
        sieve = Sieve(found.names, not found.names, (), every, every, wanted, fold)
        paths += secrets_taken(call, list(found.roots), sieve)
    return paths


def secrets_taken(call: Call, folders: list[str], sieve: Sieve) -> list[str]:
    if call.context.remote:
        return []
    machine = call.ground.surroundings
    return [
        path
        for folder in dict.fromkeys(filter(is_known, folders))
        for path in machine.secrets_below(folder)
        if _takes(call, sieve, path, path.removeprefix(folder).strip("/"))
    ]


def _takes(call: Call, sieve: Sieve, path: str, below: str) -> bool:
    """The cheap tests come first, because most searches touch no secret."""
    machine, names = call.ground.surroundings, below.split("/")
    picked = any(picks(glob, names[-1]) for glob in sieve.picked)
    if not picked and (
        not sieve.others
        or (not sieve.hidden and any(name.startswith(".") for name in names))
        or any(fnmatchcase(name, glob) for glob in sieve.skipped for name in names)
    ):
        return False
    case = "any-case" if sieve.any_case else "exact"
    if "" not in sieve.needles and not machine.holds(path, case, *sieve.needles):
        return False
    return picked or sieve.ignored or not machine.is_ignored(path)
