"""git's settings, and its subcommands that read. The plainer ones are only in the catalogue."""

import re
from functools import partial
from itertools import pairwise

from msgspec.structs import replace

from sayso.base.terms import Access, Risk
from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.below_folders import secrets_taken
from sayso.shell.evaluate.call import Call
from sayso.shell.evaluate.values import (
    NUMBER,
    UNKNOWN,
    Found,
    Sieve,
    is_ending,
    is_known,
    looks_secret,
    names_picked,
)
from sayso.shell.handlers.branches import current_branch
from sayso.shell.handlers.greps import search_secrets
from sayso.shell.handlers.remotes import reach_remote, repository

_EXCLUDES = (":!", ":^", ":(exclude")
_HARMLESS_SETTING = (
    r"(?is)(color\.[\w.]+|advice\.\w+|user\.(name|email)|core\.(quotepath|abbrev|autocrlf|filemode)"
    r"|(commit|tag)\.gpgsign|init\.defaultbranch|log\.(date|decorate)|pull\.(rebase|ff)|gc\.auto"
    r"|diff\.(renames|noprefix|algorithm|context)|safe\.directory|push\.autosetupremote)(=.*)?"
    r"|(core\.(pager|editor)|pager\.\w+)=(cat|true|false|)"
)
_FROM_HEAD = r"HEAD[~^\d]*"
_PICKS = re.compile(
    r"-[\dnSG]|--(max-count|grep|author|since|until|reverse|all|no-merges|follow|diff-filter)"
)
_ONLY_HASHES: dict[str, list[set[tuple[str, str]]]] = {
    "git log": [{("--format", "%H")}, {("--format", "%h")}],
    "git rev-list": [set()],
}
_COMMAND_SETTING = (
    r"(?i)core\.(pager|editor|sshcommand|fsmonitor|askpass)|pager\.\w+|sequence\.editor"
    r"|diff\.external|.*\.(command|cmd|textconv|clean|smudge|driver|program)"
)


def settings(call: Call, args: Arguments) -> None:
    """Applied to every subcommand: the options before it."""
    first = args.positions[0] if args.positions else len(args.words)
    before = args.words[:first]
    for option, value in pairwise(before):
        if option == "-c" and not re.fullmatch(_HARMLESS_SETTING, value):
            _setting(call, *value.partition("=")[::2])
            call.harmless = set()
    if any(word.startswith(("--git-dir", "--work-tree", "--namespace")) for word in before):
        call.seal("it uses another repository's settings")
        states = call.state.branches | {repository(call): UNKNOWN}
        call.state = replace(call.state, branches=states)
    if any(word.startswith("--exec-path=") for word in before):
        call.seal("an option makes it load other code")


def _setting(call: Call, key: str, value: str) -> None:
    call.seal(f"the setting `{key}` can make git run other code")
    if key.lower().startswith("alias."):
        call.hook(value[1:] if value.startswith("!") else f"git {value}", "it defines an alias")
    elif re.fullmatch(_COMMAND_SETTING, key) or value.startswith("!"):
        call.hook(value.lstrip("!"), "a setting gives it a command to run")
    elif re.match(r"(?i)remote\..*\.(push|mirror)|push\.default|branch\.|clean\.|\0", key):
        call.doubt(f"the setting `{key}` changes what git writes")


def reader(call: Call, args: Arguments) -> None:
    """log, diff, show and the like, whose operands are revisions or paths."""
    ranges = [value.rpartition(":")[2] for value in args.given("-L") if ":" in value]
    for word in args.operands + ranges:
        _read_pathspec(call, word)
    if args.has("--no-index"):
        for path in secrets_taken(call, [call.path(word) for word in args.operands], Sieve()):
            call.use(path, Access.READ)
    elif not args.has("--contents"):
        call.handed = ()  # paths only narrow the history that it would print anyway
    shaping = {(name, value) for name, value in args.options if not _PICKS.fullmatch(name)}
    if shaping in _ONLY_HASHES.get(args.key, ()):
        call.output = NUMBER  # a hash is as harmless as one


def grep(call: Call, args: Arguments) -> None:
    given = args.with_role("pattern") or args.with_role("pattern-file")
    paths = args.operands if given else args.operands[1:]
    for word in paths:
        _read_pathspec(call, word)
    everything = args.has("--no-index --no-exclude-standard")
    folders, sieve = _reach(call, paths, ignored=everything)
    secrets = tuple(search_secrets(call, args, folders, sieve))
    if args.has("-l --files-with-matches --name-only"):
        call.output = call.found_under(["."], (*paths, *secrets), Sieve(secrets, others=False))


def _reach(call: Call, words: list[str], ignored: bool) -> tuple[list[str], Sieve]:
    """Where pathspecs take files from. A word may be a revision, which narrows nothing."""
    words = [word for word in words if not word.startswith(_EXCLUDES)]
    if words and all(map(is_ending, words)):
        return [call.folder], Sieve(tuple(words), others=False)
    folders = [call.path(w) for w in words if is_known(w) and call.file_view.exists(call.path(w))]
    if any(word.startswith(":") for word in words):
        folders.append(repository(call))
    elif not folders or any(re.search(r"[*?[]", word) or not is_known(word) for word in words):
        folders.append(call.folder)
    return folders, Sieve(ignored=ignored)


def _print_paths(call: Call, args: Arguments, ignored: bool) -> None:
    folders, sieve = _reach(call, args.operands, ignored)
    call.output = call.found_under(folders, tuple(args.operands), sieve)


def _read_pathspec(call: Call, word: str) -> None:
    if isinstance(word, Found):
        call.use(word, Access.READ)
        return
    if word.startswith(_EXCLUDES):
        return
    path = re.sub(r"^:\([^)]*\)|^:/|^(\{[^}]*\}|[^:/]|/(?=.*:))*:(\d:)?", "", word)
    if word.startswith(("/", "../")):
        call.use(word, Access.READ, tree=True)
    elif re.search(r"[*?[]", path):
        for name in names_picked(path):
            call.use(name, Access.READ)
    elif UNKNOWN in path or looks_secret(path) or path != word:
        call.use(path, Access.READ)
    else:
        call.maybe_path(path)


def ls_files(call: Call, args: Arguments) -> None:
    if not args.unlisted:
        standard = args.has("--exclude-standard")
        _print_paths(call, args, ignored=args.has("-o --others") and not standard)


def diff(call: Call, args: Arguments) -> None:
    reader(call, args)
    if "--name-only" in args.names and args.key == "git diff":
        _print_paths(call, args, ignored=False)


def rev_parse(call: Call, args: Arguments) -> None:
    if args.words[-1:] == ["--show-toplevel"] and len(args.options) == 1 and not args.operands:
        call.output = repository(call)
    elif args.names in (
        {"--git-dir"},
        {"--git-common-dir"},
        {"--absolute-git-dir"},
        {"--git-path"},
    ):
        # In a linked work tree they lie elsewhere, but are git's own files all the same.
        if len(args.operands) == args.has("--git-path") and ".." not in "".join(args.operands):
            call.output = "/".join([repository(call), ".git", *args.operands])
    elif args.names == {"--abbrev-ref"} and args.operands == ["HEAD"]:
        call.output = current_branch(call) or UNKNOWN
    elif args.names <= {"--short", "--verify"} and all(map(is_known, args.operands)):
        # Unless it verifies, rev-parse prints back any word that is no revision.
        echoes = args.key == "git rev-parse" and not args.names
        if not echoes or all(
            map(partial(re.fullmatch, _FROM_HEAD), args.words[args.positions[0] + 1 :])
        ):
            call.output = NUMBER


def config(call: Call, args: Arguments) -> None:
    operands = args.operands
    verb = operands[0] if operands and "." not in operands[0] else ""
    operands = operands[bool(verb) :]
    reads = args.has("-l --list --get --get-all --get-regexp --get-urlmatch")
    reads = reads or verb in ("get", "list")
    changes = args.has("--unset --unset-all --add --replace-all -e --edit")
    changes = changes or args.has("--remove-section --rename-section")
    if not changes and (reads or (len(operands) == 1 and not verb and is_known(operands[0]))):
        return
    call.at_least(Risk.WRITE, "it changes git's settings")
    call.proposed, call.needs = 0, "credentials"
    if not operands or not re.fullmatch(_HARMLESS_SETTING, "=".join(operands[:2])):
        _setting(call, *[*operands, "", ""][:2])
        call.use(f"{repository(call)}/.git/config", Access.WRITE)
    if args.has("--global --system"):
        call.use(f"{call.file_view.surroundings.user_home()}/.gitconfig", Access.WRITE)
    for file in args.given("-f --file"):
        call.use(file, Access.WRITE)


def clone(call: Call, args: Arguments) -> None:
    if args.operands:
        reach_remote(call, args, args.operands[0])
        name = re.split(r"[/:]", args.operands[0].rstrip("/"))[-1].removesuffix(".git")
        call.use(args.operands[1] if len(args.operands) > 1 else name, Access.WRITE, tree=True)


def foreach(call: Call, args: Arguments) -> None:
    """`submodule foreach` and `bisect run`."""
    if args.command:
        call.run(" ".join(args.command), "runner")
        call.proposed = 0
