"""Programs that start others, in ways that an entry alone cannot describe."""

import re
import shlex

from sayso.base.terms import Risk
from sayso.shell.evaluate import variables
from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.call import Call, Inner
from sayso.shell.evaluate.values import UNKNOWN

_ASSIGNMENT = re.compile(r"[^=\0/]+=")
_DAEMON_VARIABLES = ("DOCKER_HOST", "DOCKER_CONTEXT")
_LOCAL_DAEMON = re.compile(r"unix://.*|default|desktop-linux|colima|orbstack|rootless")
_SSH_COMMANDS = re.compile(r"(?i)\s*(proxy|local|knownhosts|remote)command[= ]\s*(.*)", re.DOTALL)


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


def each_script(call: Call, args: Arguments) -> None:
    """Every operand is a script, as for concurrently and hyperfine."""
    call.proposed = 0
    for each in args.operands:
        call.run(each, "plain", apart=True)


def docker(call: Call, args: Arguments) -> None:
    """Applied to every subcommand: the daemon that it talks to may be on another machine."""
    before = " ".join(args.words[: args.positions[0]] if args.positions else [])
    named = re.findall(r"(?:^| )(?:-H|--host|-c|--context)[ =]?(\S+)", before)
    named += [value for name, value in call.context.variables if name in _DAEMON_VARIABLES]
    if "compose" in args.key:  # `docker compose` and `docker-compose` are one thing to a denial
        engine, rest = call.name.removesuffix("-compose"), [w for w in args.words if w != "compose"]
        call.tails += [[engine, "compose", *rest], [f"{engine}-compose", *rest]]
    changes = call.administers or call.risk is Risk.DESTRUCTIVE
    if changes and not all(map(_LOCAL_DAEMON.fullmatch, named)):
        call.changes_elsewhere()


def container(call: Call, args: Arguments) -> None:
    call.proposed = args.positions[-1] + 2 if args.command and args.positions else 0
    command = args.given("--entrypoint")[-1:] + args.command
    if command and not command[0].startswith("-"):
        call.run(command, args.entry.written.wraps, apart=len(command) > len(args.command))
    elif args.has("-i --interactive --stdin"):
        call.doubt("it takes commands unseen")


def ssh(call: Call, args: Arguments) -> None:
    ssh_options(call, args)
    call.proposed = 0
    if args.command:
        call.run(" ".join(args.command), "host")
    elif call.stdin:
        call.open_ended = True
        call.inner.append(Inner(call.stdin, "host", UNKNOWN, call.folder))
    elif not args.has("-N -T -V -G -O"):
        call.doubt("it starts a shell that takes commands unseen")


def ssh_options(call: Call, args: Arguments) -> None:
    for option in args.given("-o"):
        if match := _SSH_COMMANDS.match(option):
            call.hook(match[2], "an option gives it a command to run")
        elif re.match(r"(?i)\s*(\0|include|pkcs11|securitykey)", option):
            call.seal("an option makes it load other code")


def parallel(call: Call, args: Arguments) -> None:
    words = args.command
    end = next((index for index, word in enumerate(words) if word.startswith(":::")), len(words))
    for each in [" ".join([*words[:end], UNKNOWN])] if end else words[1:]:
        call.run(each, "plain", apart=True)
