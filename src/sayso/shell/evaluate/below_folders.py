"""What a program reaches below a folder without naming it: secret files, and links' far ends."""

from fnmatch import fnmatchcase

from sayso.base.terms import Access
from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.call import Call
from sayso.shell.evaluate.search_literals import ANYTHING
from sayso.shell.evaluate.values import Found, Sieve, is_known, picks
from sayso.shell.file_use import FileUse
from sayso.shell.surroundings import MOST_NAMED

_MOST_LINKED_FOLDERS = 20
_MOST_ASKED_OF_GIT = 40
"""Further secret files that match count as not ignored."""


def reach_below(call: Call, args: Arguments) -> None:
    written = args.entry.written
    if written.follows == "always" or (written.follows and args.has(written.follows)):
        follow_links(call)
    if written.spills:
        skips = _skips_heeded(call, args)
        sieve = Sieve(skipped_files=skips, skipped_folders=skips)
        for path in secrets_taken(call, folders_read(call), sieve):
            call.use(path, Access.READ)
    if call.handed and not _prints_no_contents(args):
        for path in secrets_found(call):
            call.use(path, Access.READ)


def _prints_no_contents(args: Arguments) -> bool:
    # A file that an option names may be a list of names, which it prints.
    listed = any(isinstance(value, Found) for _, value in args.values)
    return args.entry.written.prints in ("number", "facts") and not listed


def _skips_heeded(call: Call, args: Arguments) -> tuple[str, ...]:
    """For GNU tar, one that follows a folder does not apply to it."""
    if args.has("--anchored --no-wildcards"):
        return ()
    operands = zip(args.all_operands, args.positions, strict=True)
    folders = (at for word, at in operands if isinstance(word, Found) or call.is_folder(word))
    late = args.words[next(folders, len(args.words)) :] if "tar" in call.name else []
    return tuple(g for g in args.with_role("skips") if not any(w.endswith(g) for w in late))


def follow_links(call: Call) -> None:
    machine = call.file_view.surroundings
    folders = [(use.path, use.access) for use in call.files if use.tree]
    seen = {machine.resolve(folder) for folder, _ in folders}
    for folder, access in folders:
        made = [name for name, _ in call.file_view.links if name.startswith(_inside(call, folder))]
        links = call.file_view.budget.look(machine.links_below, folder)
        _check_searched_whole(call, folder)
        for link in (*links, *made):
            is_folder = call.is_folder(link)
            call.use(link, access, is_folder)
            if is_folder and (end := machine.resolve(link)) not in seen:
                if len(seen) > _MOST_LINKED_FOLDERS:
                    call.doubt("it follows more links than can be checked")
                    return
                seen.add(end)
                folders.append((link, access))


def _inside(call: Call, folder: str) -> str:
    return call.file_view.surroundings.resolve(folder).rstrip("/") + "/"


def folders_read(call: Call) -> list[str]:
    """What a program that goes into folders reads whole, named or handed on by a search."""
    whole = (use for use in call.files if use.tree and not use.some)
    return [
        *(use.path for use in whole if use.access is Access.READ),
        *(root for found in call.handed if found.sieve.folders for root in found.roots),
    ]


def secrets_found(
    call: Call, wanted: tuple[str, ...] = ANYTHING, any_case: bool = False
) -> list[str]:
    """The secret files among those that an earlier search hands on."""
    return [
        path
        for found in call.handed
        for path in secrets_taken(call, list(found.roots), found.sieve, wanted, any_case)
    ]


def secrets_taken(
    call: Call,
    folders: list[str],
    sieve: Sieve,
    wanted: tuple[str, ...] = ANYTHING,
    any_case: bool = False,
) -> list[str]:
    """Those that pass the sieve and hold a wanted text. The cheap tests come first."""
    if call.context.remote or not (sieve.others or sieve.picked):
        return []
    machine, case = call.file_view.surroundings, "any-case" if any_case else "exact"
    budget, paths, ignorable = call.file_view.budget, [], 0
    folders = [*filter(is_known, folders)]
    originals = [each for folder in folders for each in call.file_view.originals(folder)]
    for folder in dict.fromkeys(folders + originals):
        secrets = call.file_view.secrets_below(folder)
        _check_searched_whole(call, folder)
        denied = call.file_view.denied_below(folder)
        if folder in denied:
            _cut_short(call, folder)
        for path in (*secrets, *(each for each in denied if each != folder)):
            budget.spend(3 + 5 * len(sieve.picked) + len(sieve.skipped_files))
            picked = any(picks(glob, [path.rpartition("/")[2]]) for glob in sieve.picked)
            if not picked and _leaves_out(sieve, path.removeprefix(folder).strip("/")):
                continue
            work = 20 + 5 * len(wanted)
            if "" not in wanted and not budget.once(machine.holds, path, case, *wanted, work=work):
                continue
            unchecked = (ignorable := ignorable + 1) > _MOST_ASKED_OF_GIT
            if picked or sieve.ignored or unchecked or not machine.is_ignored(path):
                paths.append(path)
            if len(paths) > MOST_NAMED:
                _cut_short(call, folder)
                return paths
    return paths


def _check_searched_whole(call: Call, folder: str) -> None:
    if not call.file_view.surroundings.is_searched_whole(folder):
        _cut_short(call, folder)


def _cut_short(call: Call, folder: str) -> None:
    call.add_use(FileUse(folder, Access.READ, tree=True, some=True, unsearched=True))


def _leaves_out(sieve: Sieve, below: str) -> bool:
    *folders, file = names = below.split("/")
    return (
        not sieve.others
        or (not sieve.hidden and any(name.startswith(".") for name in names))
        or _surely_fits(file, sieve.skipped_files)
        or any(_surely_fits(name, sieve.skipped_folders) for name in folders)
    )


def _surely_fits(name: str, globs: tuple[str, ...]) -> bool:
    # Programs differ on what brackets mean.
    return any("[" not in glob and fnmatchcase(name, glob) for glob in globs)
