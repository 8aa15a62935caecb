"""ssh, which is judged by what it runs on the other machine."""

import re

from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.call import Call, Inner
from sayso.shell.evaluate.values import UNKNOWN

_COMMANDS = re.compile(r"(?i)\s*(proxy|local|knownhosts|remote)command[= ]\s*(.*)", re.DOTALL)
_PLAIN_OPTIONS = {"-i", "-p", "-l", "-o", "-T", "-t", "-n", "-q", "-4", "-6"}
_PLAIN_SETTING = re.compile(r"(?i)(stricthostkeychecking|batchmode|connecttimeout)=[\w-]+")


def ssh(call: Call, args: Arguments) -> None:
    for word in args.operands[:1]:
        call.reaches_url(word, sends=call.stdin is not None or args.has("-R"))
        call.does(f"it runs a command on {call.destinations[-1].name}")
    ssh_options(call, args)
    call.proposed = 0
    if args.command:
        call.run(" ".join(args.command), "host")
        settings = all(map(_PLAIN_SETTING.fullmatch, args.given("-o")))
        if settings and args.names <= _PLAIN_OPTIONS and call.stdin is None:
            where = [word for name in ("-p", "-l") for v in args.given(name) for word in (name, v)]
            call.if_only_reading = ("ssh", "--read-only", *where, args.operands[0])
    elif call.stdin:
        call.open_ended = True
        call.inner.append(Inner(call.stdin, "host", UNKNOWN, call.folder))
    elif not args.has("-N -T -V -G -O"):
        call.doubt("it starts a shell that takes commands unseen")


def ssh_options(call: Call, args: Arguments) -> None:
    for option in args.given("-o") + [f"ProxyJump={jump}" for jump in args.given("-J")]:
        if match := re.match(r"(?i)\s*(?:hostname|proxyjump)[= ]\s*(.*)", option):
            for host in match[1].split(","):
                call.reaches_url(host, sends=call.name != "ssh" or call.stdin is not None)
        elif match := _COMMANDS.match(option):
            call.hook(match[2], "an option gives it a command to run")
        elif re.match(r"(?i)\s*(\0|include|pkcs11|securitykey)", option):
            call.seal("an option makes it load other code")
