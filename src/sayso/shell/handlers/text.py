"""Readers whose arguments or output need more than an entry can say."""

import re

from sayso.base.terms import Access, Risk
from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.call import Call
from sayso.shell.evaluate.values import NUMBER, NUMBERED_LINES, UNKNOWN, Sieve, is_known
from sayso.shell.evaluate.variables import holds_secret

_NAMED_VALUES = ("--arg", "--argjson", "--slurpfile", "--rawfile", "--argfile")
_YQ_SUBCOMMANDS = ("e", "eval", "ea", "eval-all")
_COUNTS = ("nproc", "nproc --all", "id -u", "id -g", "getconf _NPROCESSORS_ONLN", "uuidgen")


def cut(call: Call, args: Arguments) -> None:
    first_field = set(args.options) == {("-d", ":"), ("-f", "1")}
    if call.name == "cut" and first_field and not args.operands and call.stdin is NUMBERED_LINES:
        call.output = NUMBER


def jq(call: Call, args: Arguments) -> None:
    """Also yq, which is two programs: one in Go, and one that wraps jq."""
    args = _without_named_values(call, args)
    first = int(call.name == "yq" and "".join(args.operands[:1]) in _YQ_SUBCOMMANDS)
    operands = args.operands[first:]
    # After an unlisted option, an operand may be its value and the next one the filter.
    end = first + 1
    while end - 1 in args.loose:
        end += 1
    _check_filter(call, " ".join(args.operands[first:end]))
    if args.has("-f --from-file"):
        call.at_least(Risk.EXECUTE, "it runs a filter from a file")
        call.proposed = 0
        for file in args.given("-f --from-file"):
            call.use_as("read", file)
    elif operands and not (call.name == "yq" and _is_file(call, operands[0])):
        del operands[0]
    if args.has("-L --library-path"):
        call.seal("an option makes it load other code")
    if call.name == "yq" and args.has("-s --split-exp --split-exp-file"):
        call.doubt("it writes files whose names are not known until it runs")
    if args.has("--expression --security-enable-system-operator"):
        call.doubt("an option gives it a filter that is not checked, or lets it run commands")
    for file in operands:
        call.use_as("read", file)
        if args.has("-i --inplace --in-place"):
            call.use(file, Access.WRITE)


def _without_named_values(call: Call, args: Arguments) -> Arguments:
    """`--arg name value` takes two words, which an entry cannot say."""
    if args.names.isdisjoint(_NAMED_VALUES):
        return args
    words, rest = [], iter(args.words)
    for word in rest:
        if word not in _NAMED_VALUES:
            words.append(word)
            continue
        _, value = next(rest, ""), next(rest, "")
        if word.endswith("file"):
            call.use(value, Access.READ)
    return Arguments(words, args.key, args.entry, call.catalogue)


def _is_file(call: Call, word: str) -> bool:
    return word != "." and call.file_view.exists(call.path(word[:200]))


def _check_filter(call: Call, text: str) -> None:
    if re.search(r"\$ENV|(?<![\w.\"$])(env|strenv|envsubst|load\w*|import|include|eval)\b", text):
        call.at_least(Risk.EXECUTE, "its filter reads the environment or other files")
        call.proposed = 0
        named = re.findall(r"(?:\$ENV|\b(?:str)?env)\b(?:[.(](\w+))?", text)
        if "envsubst" in text or any(not name or holds_secret(name) for name in named):
            call.shows_environment()
        for file in re.findall(r'load\w*\(\s*"([^"]*)"', text):
            call.use(file, Access.READ)
    if UNKNOWN in text:
        call.doubt("part of its filter is not known until it runs")


def path_part(call: Call, args: Arguments) -> None:
    """basename and dirname."""
    words = args.words[args.words[:1] == ["--"] :]
    if len(words) == 1 and is_known(word := words[0]) and word.strip("/"):
        folder, slash, name = word.rstrip("/").rpartition("/")
        call.output = name if call.name == "basename" else folder or slash or "."


def date(call: Call, args: Arguments) -> None:
    if any(not word.startswith("+") for word in args.operands) and not args.has("-j"):
        call.doubt("it may set the clock")
    elif re.fullmatch(r"(-u )?\+(%[YmdHMSsNFjy][-_T]?)+", " ".join(args.words)):
        call.output = NUMBER


def seq(call: Call, args: Arguments) -> None:
    if all(word.isdigit() or word == NUMBER for word in args.words):
        call.output = NUMBER


def count(call: Call, args: Arguments) -> None:
    if " ".join(call.words) in _COUNTS:
        call.output = NUMBER


def columns(call: Call, args: Arguments) -> None:
    """Binary tools take further arguments from `@file`."""
    if any(word.startswith("@") for word in args.operands):
        call.doubt("it takes its arguments from a file")


def ls(call: Call, args: Arguments) -> None:
    if call.name == "ls" and not args.unlisted and not any(map(call.is_folder, args.operands)):
        names = tuple(word.rpartition("/")[2] for word in args.operands)
        folders = {word.rpartition("/")[0] or "." for word in args.operands} or {"."}
        sieve = Sieve(names, others=not names, hidden=args.has("-a -A"), folders=not names)
        call.output = call.found_under(sorted(folders), names, sieve)


def real_path(call: Call, args: Arguments) -> None:
    resolves = call.name == "realpath" and not args.names
    if (resolves or (call.name == "readlink" and args.names == {"-f"})) and len(args.operands) == 1:
        path = call.path(args.operands[0])
        if is_known(path) and not call.file_view.disturbed:
            call.output = call.file_view.surroundings.resolve(path)


def cloc(call: Call, args: Arguments) -> None:
    """`--vcs` takes any command that lists files. Perl also reads `-vcs` and `--vc` as that."""
    for command in args.given("-vcs -files-from"):
        if command not in ("git", "svn", "auto"):
            call.hook(command, "an option gives it a command to run")
    for name in args.unlisted:
        if any(full.startswith(name) for full in args.entry.takes):
            call.doubt(f"its option `{name}` may be short for one that writes or runs code")
