"""Task runners, whose tasks are the project's own code."""

import re

from sayso.base.terms import Effect, Risk
from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.call import Call
from sayso.shell.evaluate.findings import PLAIN
from sayso.shell.evaluate.values import shown
from sayso.shell.handlers.databases import migrates

_WIPES = "drop|reset|wipe|purge|truncate|fresh|nuke|destroy|flush|rollback|recreate|replant"
_DATABASES = "db|database|schema|migrate|migrations?|ecto|prisma"
_EMPTIES_DATABASE = re.compile(
    rf"(?=.*\b({_DATABASES})\b).*\b({_WIPES})\b|.*\b(({_WIPES})db|db({_WIPES}))\b"
    r"|db (schema load|structure load|setup|migrate (down|redo))\b"
)
_MIGRATES = re.compile(
    r"^(?!.*\b(status|check|generate|create|new|test|lint))"
    r"(.*\bmigrate\b"
    r"|(db|database|schema|prisma|migrations?) (push|seed|up|upgrade|run|apply|sync)\b)"
)
_MANIFESTS = {"deno": "deno.json", "composer": "composer.json"}
_TASK_NAMES = {"test", "env", "watch", "link", "file", "install", "serve", "migrate", "type", "fmt"}
"""Programs whose names are more often those of a project's scripts."""
_REHEARSES = {"test", "check", "dry", "lint", "local", "build", "validate"}


def package_script(call: Call, args: Arguments) -> None:
    """yarn, pnpm and bun run a script of the project's, or else an installed program."""
    if len(args.all_operands) <= args.start or call.risk is not Risk.EXECUTE:
        return
    start = args.start + (2 if args.operands[0] == "workspace" else 0)
    if start > args.start:
        rest = args.words[args.positions[start] :] if len(args.positions) > start else []
        call.run([call.name, *rest], "runner")
    elif call.catalogue.shipped(args.operands[0]) and not args.matching(args.entry, args.start):
        if args.operands[0] not in _TASK_NAMES:
            call.run(args.words[args.positions[start] :], "runner")
    else:
        if call.name != "npm":
            call.tails.append(args.words[args.positions[start] :])
        if not args.matching(args.entry, args.start) or args.operands[0] == "test":
            manifest = _MANIFESTS.get(call.name, "package.json")
            call.does(f"it runs the `{shown(args.operands[0])}` script of {manifest}")
        tasks(call, args, args.operands[:1])


def task_or_program(call: Call, args: Arguments) -> None:
    """`hatch run` and its like start a task of the project's, or else any program."""
    if not args.command:
        return
    name = args.command[0]
    listed = call.catalogue.shipped(call.catalogue.known_name(name))
    if name not in _TASK_NAMES and (listed or not re.fullmatch(r"[\w:-]+", name)):
        call.run(args.command, "runner")
        return
    call.proposed = len(call.words) - len(args.command) + 1
    call.tails.append(args.command)
    for word in args.command[1:]:
        call.maybe_path(word)
    tasks(call, args, [name])


def tasks(call: Call, args: Arguments, names: list[str] | None = None) -> None:
    """A task is the project's own code, but some names say plainly what it does."""
    if names is None:
        names = args.operands[:1] if args.start else args.operands
        if names and call.note.startswith(PLAIN):
            call.does(f"it runs `{call.name} {shown(names[0])}`, as the project defines it")
    for name in names:
        if "=" in name:
            if re.match(r"(\.?SHELL\w*|MAKE\w*|CC|CXX)[:+?]?=|[^=]*!=|.*\$[({]", name, re.DOTALL):
                call.seal("a variable changes the commands that it runs")
            continue
        words = re.split(r"[-:_./]", name.lower())
        parts = set(words)
        if _EMPTIES_DATABASE.match(" ".join(words)):
            call.destroys("the task's name says that it empties a database")
            call.tag(Effect.DATABASE_DESTROY)
        elif _MIGRATES.search(" ".join(words)) and "deploy" not in parts and "/" not in name:
            migrates(call, args)
        elif parts & {"deploy", "publish"} and parts.isdisjoint(_REHEARSES) and "/" not in name:
            call.changes_elsewhere("the task's name says that it deploys or publishes")
