"""grep and its like: what they print, and whether that can be a line of a secret file."""

import re

from sayso.base.terms import Access
from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.below_folders import (
    folders_read,
    follow_links,
    secrets_found,
    secrets_taken,
)
from sayso.shell.evaluate.call import Call
from sayso.shell.evaluate.search_literals import ANYTHING, needles
from sayso.shell.evaluate.values import NUMBER, NUMBERED_LINES, Found, Sieve, is_known
from sayso.shell.handlers.searches import glob_of_regex

_MATCHING = {"-v", "-i", "-E", "-F", "-e", "-z", "-w", "-x", "-P", "-m"}
"""Options of grep that pick lines without changing how they are printed."""
_FOLLOWS = {"rg": "-L --follow", "ag": "-f --follow", "ack": "--follow"}
"""Not the catalogue's `follows`, which applies after the search has been weighed."""
_SILENT = "-l -c -q --name-only --files-with-matches --files-without-match --count --quiet"
_ANY_LINE = "-v --invert-match --files-without-match --passthru --passthrough --encoding"
_TYPES_WITH_SECRETS = re.compile(r"all|config|java|sh|zsh|json|yaml|toml|txt|xml|tf")
"""The file types of ripgrep that take in a name such as `.env` or `secrets.yaml`."""
_ENDINGS = re.compile(r"\\\.(\w+|\([\w|]+\))\$")


def grep(call: Call, args: Arguments) -> None:
    """Says what it prints, so that `grep -l ... | xargs` can be followed."""
    given = args.with_role("pattern")
    patterns = given or args.operands[:1]
    files = args.operands if given or args.with_role("pattern-file") else args.operands[1:]
    if call.name.startswith("pcre") and any("(?C" in pattern for pattern in patterns):
        call.doubt("a callout in its pattern can run a program")
    lists = args.has("--files")
    if lists:
        files = args.operands
    if args.has(_FOLLOWS.get(call.name, "-R -S --dereference-recursive")):
        follow_links(call)
    sieve = _ripgrep_sieve(args) if call.name == "rg" else _grep_sieve(call, args)
    recursive = args.entry.written.recursive
    folders = folders_read(call) if not recursive or args.has(recursive) else []
    secrets = [] if lists else search_secrets(call, args, folders, sieve)
    one_source = call.stdin is not None if not files else _is_one_file(call, files)
    if lists or args.has("-l --files-with-matches --files-without-match") or _misses(call, args):
        if not args.has("--label --path-separator"):
            names = tuple(path.rpartition("/")[2] for path in secrets)
            printed = sieve if lists else Sieve(names, others=False)
            call.output = call.found_under(files or ["."], args.picked_names() + names, printed)
    elif one_source and args.names - _MATCHING == {"-c"}:
        call.output = NUMBER
    elif one_source and args.names - _MATCHING == {"-n"}:
        call.output = NUMBERED_LINES
    elif isinstance(call.stdin, Found) and not files and args.names <= _MATCHING:
        call.output = _sifted(call.stdin, args, patterns)


def _sifted(found: Found, args: Arguments, patterns: list[str]) -> Found:
    """The paths that are left once grep has picked from them."""
    if args.has("-v"):
        return found
    globs = (f"*{glob_of_regex(each)}*".replace("|", "*|*") for each in patterns)
    picked, sieve = tuple(part for glob in globs for part in glob.split("|")), found.sieve
    # Any other pattern may match the name of a folder on the way.
    if picked and all(map(_ENDINGS.fullmatch, patterns)):
        sieve = Sieve(picked, others=False)
    return Found(found.roots, found.names + picked, sieve)


def search_secrets(call: Call, args: Arguments, folders: list[str], sieve: Sieve) -> list[str]:
    """The secret files in which it may find something. Printing their lines is reading them."""
    if not folders and not call.handed:
        return []
    wanted = _needles(call, args)
    fold = call.name in ("ag", "ack") or args.has("-i -y -S --ignore-case --smart-case")
    paths = secrets_taken(call, folders, sieve, wanted, fold)
    paths += secrets_found(call, wanted, fold)
    call.handed = ()  # only what matches is printed
    silent = _misses(call, args) or not args.names.isdisjoint(_SILENT.split())
    if not silent or args.has("--json"):
        for path in paths:
            call.use(path, Access.READ)
    return paths


def _misses(call: Call, args: Arguments) -> bool:
    return "-L" in args.names and call.name != "rg"


def _needles(call: Call, args: Arguments) -> tuple[str, ...]:
    if args.has(f"{_ANY_LINE} --not") or _misses(call, args) or args.with_role("pattern-file"):
        return ANYTHING
    patterns = args.with_role("pattern") or args.operands[:1]
    # After an unlisted option, an operand may be its value and the next one the pattern.
    for index, word in enumerate(args.operands[1:], args.start):
        if index not in args.loose:
            break
        if index + 1 in args.loose or not call.file_view.exists(call.path(word)):
            patterns.append(word)
    plain = call.name == "fgrep" or args.has("-F --fixed-strings")
    found = [needles(each, plain and not args.has("--no-fixed-strings")) for each in patterns]
    return tuple(needle for each in found for needle in each) or ANYTHING


def _grep_sieve(call: Call, args: Arguments) -> Sieve:
    if call.name in ("ag", "ack"):
        return Sieve()
    filters = [name for name, _ in args.options if name in ("--include", "--exclude")]
    # grep leaves out what no filter names only when the first filter is an --include.
    others = filters[:1] != ["--include"] or args.has("--exclude-from")
    files, folders = tuple(args.given("--exclude")), tuple(args.given("--exclude-dir"))
    return Sieve(args.picked_names(), others, files, folders)


def _ripgrep_sieve(args: Arguments) -> Sieve:
    picked, types = args.picked_names(), args.given("-t --type")
    skips = [glob[1:] for glob in args.given("-g --glob --iglob") if glob[:1] == "!"]
    # Any other slash ties a glob to one place, and then it fits no bare name.
    anywhere = [re.sub(r"^\*\*/([^/]+)/\*\*$", r"\1/", g).removeprefix("**/") for g in skips]
    narrow = bool(args.given("-g --glob --iglob") and picked and not args.has("--type-add"))
    typed = any(map(_TYPES_WITH_SECRETS.fullmatch, types))
    unrestricted = args.has("-u --unrestricted")
    return Sieve(
        picked,
        others=typed or not (narrow or types),
        skipped_files=tuple(anywhere),
        skipped_folders=tuple(glob.removesuffix("/") for glob in anywhere),
        hidden=typed or unrestricted or args.has("-. --hidden"),
        ignored=unrestricted or any(name.startswith("--no-ignore") for name in args.names),
    )


def _is_one_file(call: Call, files: list[str]) -> bool:
    return len(files) == 1 and is_known(files[0]) and not call.is_folder(files[0])
