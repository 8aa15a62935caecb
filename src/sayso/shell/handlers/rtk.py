"""rtk, which shortens what a program prints. Agents that have it put it before every command."""

from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.call import Call
from sayso.shell.evaluate.descriptions import how_to_teach
from sayso.shell.evaluate.values import shown
from sayso.shell.handlers.unlisted import watch_unknown_program

_PASSES_ON = (
    *("git", "gh", "ls", "tree", "find", "diff", "wc", "cargo", "go", "golangci-lint", "npm"),
    *("npx", "pnpm", "bun", "tsc", "next", "prettier", "vitest", "playwright", "prisma", "pip"),
    *("pytest", "ruff", "mypy", "docker", "kubectl", "aws", "psql", "curl", "wget"),
)
_OWN = {
    **dict.fromkeys(("read", "smart", "json", "log"), ("cat",)),
    "grep": ("rg", "-uu"),
    "lint": ("eslint",),
    "env": ("printenv",),
}
"""Its own subcommands, each with a program that does as much."""


def rtk(call: Call, args: Arguments) -> None:
    name, *rest = args.command or [""]
    if name in _PASSES_ON:
        call.run(args.command)
    elif name == "proxy" and len(rest) > 1:
        call.run(rest)
    elif name in ("proxy", "test", "err", "summary") and rest:
        call.run(" ".join(rest))
    elif name == "lint" and rest and rest[0][:1] != "-" and {"/", "."}.isdisjoint(rest[0]):
        call.run(["npx", *rest], apart=True)  # a bare word names the linter
    elif name in _OWN:
        call.run([*_OWN[name], *rest], apart=True)
    else:
        call.doubt(how_to_teach(f"rtk {shown(name)}"))
        watch_unknown_program(call)
