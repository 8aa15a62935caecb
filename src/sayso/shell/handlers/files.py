"""Programs that copy, move and link files."""

import re
from posixpath import normpath

from msgspec.structs import replace

from sayso.base.terms import Access, Risk
from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.call import Call
from sayso.shell.evaluate.values import ANY_NAME, Found, is_known
from sayso.shell.handlers.overwrites import watch_replacing

_KEEPS_TARGET = "-n --no-clobber -i --interactive -b --backup"


def destinations(call: Call, args: Arguments, operands: list[str]) -> list[tuple[str, str]]:
    """Each source with the path that it becomes."""
    folders = args.given("-t --target-directory")
    if not folders and len(operands) < 2:
        return [(source, _name(source)) for source in operands if call.name == "ln"]
    sources, target = (operands, folders[-1]) if folders else (operands[:-1], operands[-1])
    into = bool(folders) or len(sources) > 1 or target.endswith("/") or call.is_folder(target)
    if not into or args.has("-T --no-target-directory") or isinstance(target, Found):
        return [(source, target) for source in sources]
    pairs: list[tuple[str, str]] = []
    for source in sources:
        if isinstance(source, Found):
            pairs.append((source, call.found_under([target], source.names, source.sieve)))
        else:
            kept = source if args.has("--parents --relative") else _name(source)
            pairs.append((source, f"{target.rstrip('/')}/{kept}"))
    # Words that are not known may turn out to be a single source.
    alone = not (folders or call.is_folder(target) or any(map(is_known, sources)))
    if alone or (call.name == "ln" and args.has("-n -h --no-dereference")):
        pairs += [(source, target) for source in sources]
    return pairs


def _name(path: str) -> str:
    name = path.rstrip("/").rpartition("/")[2]
    return "." if name == ".." else name


def _backups(call: Call, args: Arguments, target: str) -> None:
    for suffix in args.given("-S --suffix"):
        call.use(target + suffix, Access.WRITE)


def _replaces(call: Call, args: Arguments, source: str, target: str) -> None:
    keeps = args.has(_KEEPS_TARGET) or "none" in args.given("--update")
    if not keeps or args.has("-f --force") or "none" in args.given("--backup"):
        watch_replacing(call, source, target)


def copy(call: Call, args: Arguments) -> None:
    if call.name == "install" and args.has("-d --directory"):
        for folder in args.operands:
            call.use(folder, Access.WRITE)
        return
    recursive = call.name == "ditto" or args.has("-r -R -a --recursive --archive")
    for source, target in destinations(call, args, args.operands):
        tree = recursive and (
            call.is_folder(source) or not call.file_view.exists(call.path(source))
        )
        _replaces(call, args, source, target)
        call.use(source, Access.READ, tree)
        call.use(target, Access.WRITE, tree, some=tree and _name(source) == ".")
        _backups(call, args, target)
        if source == "/dev/null":
            call.use(target, Access.DELETE)
        if args.has("-l --link"):
            call.use(source, Access.WRITE, tree)
        if recursive or args.has("-s -l -P -d --symbolic-link --link --no-dereference"):
            _link(call, target, source, only_links=not args.has("-s -l --symbolic-link --link"))


def move(call: Call, args: Arguments) -> None:
    for source, target in destinations(call, args, args.operands):
        tree = call.is_folder(source)
        _replaces(call, args, source, target)
        # Under its new name, a secret would be read unasked.
        call.use(source, Access.READ, tree)
        call.use(source, Access.DELETE if target == "/dev/null" else Access.WRITE, tree)
        _arrives(call, source, target, tree)
        _backups(call, args, target)
        _link(call, target, source, only_links=not tree)


def _arrives(call: Call, source: str, target: str, tree: bool) -> None:
    view, before = call.file_view, len(call.files)
    left = normpath(source.roots[0] if isinstance(source, Found) else call.path(source))
    origin = view.arrivals.pop(left, left) if is_known(left) else "/"
    origin = [origin, *view.aliases(origin)][-1]
    call.use(target, Access.WRITE, tree)
    call.files[before:] = [replace(use, moved_from=origin) for use in call.files[before:]]
    for use in call.files[before:]:
        path = normpath(f"{use.path}/{ANY_NAME}" if use.some else use.path)
        view.arrivals[path] = origin
        view.departed.discard(path)
    if not isinstance(source, Found):
        view.departed.add(left)


def link(call: Call, args: Arguments) -> None:
    for source, target in destinations(call, args, args.operands):
        if args.has("-f --force") and not _is_link(call, call.path(target)):
            _replaces(call, args, source, target)
        call.use(target, Access.WRITE)
        _backups(call, args, target)
        if not args.has("-s --symbolic"):
            # A hard link is a second name that no later check can see through.
            call.use(source, Access.READ)
            call.use(source, Access.WRITE)
        elif not source.startswith("/") and not args.has("-r --relative"):
            source = f"{call.path(target).rpartition('/')[0]}/{source}"
        call.use(source, Access.LIST)
        _link(call, target, source)


def _link(call: Call, name: str, target: str, only_links: bool = False) -> None:
    name, target = call.path(name), call.path(target)
    if not is_known(name + target) or call.context.remote:
        return
    if not only_links or _is_link(call, target) or call.file_view.aliases(target):
        call.file_view.link(name, target)


def _is_link(call: Call, path: str) -> bool:
    resolve = call.file_view.surroundings.resolve
    folder, _, last = path.rpartition("/")
    return is_known(path) and resolve(path) != normpath(f"{resolve(folder or '/')}/{last}")


def mkdir(call: Call, args: Arguments) -> None:
    call.file_view.folders.update(normpath(call.path(word)) for word in args.operands)


def mktemp(call: Call, args: Arguments) -> None:
    view, template = call.file_view, (args.operands or ["tmp.XXX"])[0]
    folders = args.given("-p --tmpdir")
    if not folders and (not args.operands or args.has("-t --tmpdir")):
        folders = [call.variable("TMPDIR") or view.surroundings.tmpdir() or "/tmp"]
    # Each gets a name of its own. On BSD, `-t name` is a prefix.
    made_up = ANY_NAME * (len(view.temporary) + 1)
    name, count = re.subn(r"X{3,}(?=[^X/]*\Z)", made_up, template)
    name = (name if count else f"{name}.{made_up}") + "".join(args.given("--suffix"))
    path = call.path(f"{folders[-1].rstrip('/')}/{name}" if folders else name)
    call.use(path, Access.WRITE)
    if is_known(path) and not (args.unlisted or call.context.remote):
        view.budget.hold(len(path))
        view.temporary.append(normpath(path))
        if args.has("-d --directory"):
            view.folders.add(normpath(path))
        call.output = path


def chmod(call: Call, args: Arguments) -> None:
    """A mode such as `-x` looks like an option, which makes the first operand a file."""
    makes_runnable = call.name == "chmod" and re.fullmatch(r"[ua]?\+x", "".join(args.words[:1]))
    if makes_runnable and not args.options and call.risk is Risk.WRITE and not call.context.remote:
        call.risk, call.note = Risk.READ, ""  # no more than an edit of its files, which are judged
    if args.operands and (args.unlisted or args.has("--reference")):
        call.use(args.operands[0], Access.WRITE, args.has("-R --recursive"))


def dd(call: Call, args: Arguments) -> None:
    for word in args.operands:
        key, _, value = word.partition("=")
        if key == "if":
            call.use(value, Access.READ)
        elif key == "of":
            call.use(value, Access.WRITE)
            if value != "/dev/null" and (
                not is_known(value) or call.file_view.exists(call.path(value))
            ):
                call.use(value, Access.DELETE)
        elif not is_known(key):
            call.doubt("one of its arguments is not known until it runs")


def overwrite(call: Call, args: Arguments) -> None:
    """shred and truncate empty what a link leads to, whereas rm would take only the link."""
    for word in args.operands:
        call.use(word, Access.WRITE)
