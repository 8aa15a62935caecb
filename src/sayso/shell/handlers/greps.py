"""grep and its like: what they print, and whether that can be a line of a secret file."""

import re

from msgspec.structs import replace

from sayso.base.terms import Access
from sayso.shell.arguments import Arguments
from sayso.shell.call import Call
from sayso.shell.handlers.searches import glob_of_regex
from sayso.shell.needles import ANYTHING, needles
from sayso.shell.reach import Sieve, folders_read, follow_links, secrets_found, secrets_taken
from sayso.shell.values import NUMBER, NUMBERED_LINES, Found, is_known

_MATCHING = {"-v", "-i", "-E", "-F", "-e", "-z", "-w", "-x", "-P", "-m"}
"""Options of grep that pick lines without changing how they are printed."""
_FOLLOWS = {"rg": "-L --follow", "ag": "-f --follow", "ack": "--follow"}
_SILENT = "-l -c -q --name-only --files-with-matches --files-without-match --count --quiet"
_ANY_LINE = "-v --invert-match --files-without-match --passthru --passthrough --encoding"
_TYPES_WITH_SECRETS = re.compile(r"all|config|sh|zsh|json|yaml|toml|txt|xml|tf")
"""The file types of ripgrep that take in a name such as `.env` or `secrets.yaml`."""


def grep(call: Call, args: Arguments) -> None:
    """Says what it prints, so that `grep -l ... | xargs` can be followed."""
    given = args.with_role("pattern")
    patterns = given or args.operands[:1]
    files = args.operands if given or args.with_role("pattern-file") else args.operands[1:]
    lists = args.has("--files")
    if lists:
        files = args.operands
    if args.has(_FOLLOWS.get(call.name, "-R -S --dereference-recursive")):
        follow_links(call)
    sieve = _ripgrep_sieve(args) if call.name == "rg" else _grep_sieve(call, args)
    secrets = [] if lists else search_secrets(call, args, folders_read(call), files, sieve)
    one_source = call.stdin is not None if not files else _is_one_file(call, files)
    if lists or args.has("-l --files-with-matches --files-without-match") or _misses(call, args):
        if not args.has("--label --path-separator"):
            names = (*args.picked_names(), *(path.rpartition("/")[2] for path in secrets))
            every = sieve.hidden and sieve.ignored
            call.output = call.found_under(files or ["."], names, every, screened=not lists)
    elif one_source and args.names - _MATCHING == {"-c"}:
        call.output = NUMBER
    elif one_source and args.names - _MATCHING == {"-n"}:
        call.output = NUMBERED_LINES
    elif isinstance(call.stdin, Found) and not files and args.names <= _MATCHING:
        picked = () if args.has("-v") else tuple(f"*{glob_of_regex(each)}*" for each in patterns)
        picked = tuple(part for glob in picked for part in glob.replace("|", "*|*").split("|"))
        found = call.stdin
        call.output = Found(found.roots, found.names + picked, found.unsifted, found.screened)


def search_secrets(
    call: Call, args: Arguments, folders: list[str], files: list[str], sieve: Sieve
) -> list[str]:
    """The secret files in which it may find something. Printing their lines is reading them."""
    if not folders and not any(isinstance(file, Found) for file in files):
        return []
    wanted = _needles(call, args)
    fold = call.name in ("ag", "ack") or args.has("-i -y -S --ignore-case --smart-case")
    paths = secrets_taken(call, folders, replace(sieve, needles=wanted, any_case=fold))
    paths += secrets_found(call, files, wanted, fold)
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
    # After an unlisted option, the first operand may be its value and the second the pattern.
    if args.start in args.loose:
        patterns += [word for word in args.operands[1:2] if not call.ground.exists(call.path(word))]
    plain = call.name == "fgrep" or args.has("-F --fixed-strings")
    found = [needles(each, plain and not args.has("--no-fixed-strings")) for each in patterns]
    return tuple(needle for each in found for needle in each) or ANYTHING


def _grep_sieve(call: Call, args: Arguments) -> Sieve:
    if call.name in ("ag", "ack"):
        return Sieve()
    filters = [name for name, _ in args.options if name in ("--include", "--exclude")]
    # grep leaves out what no filter names only when the first filter is an --include.
    others = filters[:1] != ["--include"] or args.has("--exclude-from")
    return Sieve(args.picked_names(), others, tuple(args.with_role("skips")))


def _ripgrep_sieve(args: Arguments) -> Sieve:
    picked, types = args.picked_names(), args.given("-t --type")
    skipped = [glob[1:].removeprefix("**/") for glob in args.with_role("names") if glob[:1] == "!"]
    narrow = bool(args.given("-g --glob --iglob") and picked and not args.has("--type-add"))
    typed = any(map(_TYPES_WITH_SECRETS.fullmatch, types))
    unrestricted = args.has("-u --unrestricted")
    return Sieve(
        picked,
        others=typed or not (narrow or types),
        skipped=tuple(glob.removesuffix("/**").removesuffix("/") for glob in skipped),
        hidden=typed or unrestricted or args.has("-. --hidden"),
        ignored=unrestricted or any(name.startswith("--no-ignore") for name in args.names),
    )


def _is_one_file(call: Call, files: list[str]) -> bool:
    return len(files) == 1 and is_known(files[0]) and not call.is_folder(files[0])
