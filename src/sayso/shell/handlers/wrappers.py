"""Programs that start others, in ways that an entry alone cannot describe."""

import re
import shlex

from sayso.base.terms import Risk
from sayso.shell.evaluate import variables
from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.call import Call
from sayso.shell.evaluate.descriptions import how_to_teach
from sayso.shell.evaluate.values import UNKNOWN, is_known
from sayso.shell.handlers.clusters import daemon_is_elsewhere, is_elsewhere
from sayso.shell.handlers.unlisted import watch_package

_ASSIGNMENT = re.compile(r"[^=\0/]+=")
_PACKAGE = re.compile(r"(@[a-z0-9][\w.-]*/)?[a-z0-9][\w-]*((@|==)[\w.^~-]+)?")
_REPOSITORY = re.compile(r"[a-z+]+:[\w@/.:#~-]+|\w[\w-]*/[\w.#-]+")


def env(call: Call, args: Arguments) -> None:
    """Also sudo and cross-env: assignments, then a command."""
    command = args.command[args.command[:1] == ["-"] :]
    while command and _ASSIGNMENT.match(command[0]):
        name, _, value = command[0].partition("=")
        call.variables.append((name, value))
        command = command[1:]
    for name in args.given("-u --unset"):
        if variables.loads_code(name, UNKNOWN) or name.startswith(("SAYSO_", UNKNOWN)):
            call.variables.append((name, ""))
    if args.has("-i --ignore-environment") and call.name == "env":
        call.variables.append(("HOME", ""))
    kind = args.entry.written.wraps
    if split := args.given("-S --split-string"):
        call.doubt("it splits a string into a command")
        call.run("env " + " ".join([*split, shlex.join(args.command)]), kind)
    elif command:
        call.run(command, kind)
    else:
        call.shows_environment()


def script(call: Call, args: Arguments) -> None:
    """The command is joined into one string for a shell, as by watch."""
    if args.command:
        call.proposed = 0
        call.run(" ".join(args.command), args.entry.written.wraps)


def command_option(call: Call, args: Arguments) -> None:
    """A script after `-c`, before or after the operands, as for flock, script and su."""
    command, kind = args.command, args.entry.written.wraps
    scripts = args.given("-c --command --call --run")
    if command[:1] in (["-c"], ["--command"]):
        scripts, command = scripts + command[1:2], []
    for each in scripts:
        call.proposed = None
        call.run(each, kind)
    if command:
        call.run(command, kind)
    elif not scripts:
        call.doubt("it starts a shell that takes commands unseen")


def package(call: Call, args: Arguments) -> None:
    """npx and uvx. A package that Sayso does not know is named code, which a rule can cover."""
    if not args.command:
        return
    name = args.command[0]
    bare = re.sub(r"(?<=.)(@|==)[^/]*$", "", name)
    catalogue, installed = call.catalogue, call.path(f"node_modules/.bin/{bare.rpartition('/')[2]}")
    at_hand = name == bare and is_known(installed) and call.file_view.exists(installed)
    fetches = args.has("-y --yes") or name != bare or call.name != "npx" or args.has("-p --package")
    known = catalogue.knows(bare) or catalogue.knows(bare.rpartition("/")[2])
    if not at_hand and (fetches or not known):
        call.needs = call.needs or "network"
    from_git = _REPOSITORY.fullmatch(name) and not call.file_view.exists(call.path(name))
    if not from_git and (known or name.startswith("git-") or not _PACKAGE.fullmatch(name)):
        call.run(args.command, "package")
        return
    call.fixed = call.proposed = len(call.words) - len(args.command) + 1
    call.does(f"it runs the package `{name}`")
    if from_git or not at_hand:
        call.needs = call.needs or "network"
        call.concern(f"it may download that package first; {how_to_teach(bare)}", starred=True)
        call.unmapped = bare
        call.unstarred += (name,)
    call.maybe_path(name)
    watch_package(call, args.command)


def each_script(call: Call, args: Arguments) -> None:
    """Every operand is a script, as for concurrently and hyperfine."""
    call.proposed = 0
    for each in args.operands:
        call.run(each, "plain", apart=True)


def docker(call: Call, args: Arguments) -> None:
    """Applied to every subcommand: the daemon that it talks to may be on another machine."""
    if "compose" in args.key:  # `docker compose` and `docker-compose` are one thing to a denial
        engine, rest = call.name.removesuffix("-compose"), [w for w in args.words if w != "compose"]
        call.tails += [[engine, "compose", *rest], [f"{engine}-compose", *rest]]
    earlier, verb = call.file_view.earlier, args.operands[:2]
    hidden = not is_known("".join(args.words))
    if (
        not {"ps", "ls"}.isdisjoint(verb)
        and not args.has("-f --filter")
        and "compose" not in args.key
    ):
        earlier.listed_containers = True
    elif earlier.listed_containers and {"kill", "stop"} & {*verb} and hidden:
        call.destroys("it ends every container, the person's own too")
    changes = call.administers or call.risk is Risk.DESTRUCTIVE
    if changes and daemon_is_elsewhere(call):
        call.changes_elsewhere()


def container(call: Call, args: Arguments) -> None:
    call.proposed = args.positions[-1] + 2 if args.command and args.positions else 0
    command = args.given("--entrypoint")[-1:] + args.command
    if command and not command[0].startswith("-"):
        kind = "host" if is_elsewhere(call) else "container"
        call.run(command, kind, apart=len(command) > len(args.command))
    elif args.has("-i --interactive --stdin"):
        call.doubt("it takes commands unseen")


def parallel(call: Call, args: Arguments) -> None:
    words = args.command
    end = next((index for index, word in enumerate(words) if word.startswith(":::")), len(words))
    for each in [" ".join([*words[:end], UNKNOWN])] if end else words[1:]:
        call.run(each, "plain", apart=True)
