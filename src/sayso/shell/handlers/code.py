"""Shells and interpreters: where their code comes from."""

import re
import sys
from posixpath import normpath

from sayso.base.terms import Access, Effect, Risk
from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.call import Call, Inner
from sayso.shell.evaluate.state import parameters_of
from sayso.shell.evaluate.values import UNKNOWN, FileText, is_known
from sayso.shell.handlers.guard import watch_code
from sayso.shell.handlers.scripts import watch_run_file
from sayso.shell.handlers.snippets import watch_snippet

_STDIN = ("-", "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0")
_POSIX_SHELLS = ("sh", "bash", "dash", "zsh", "ash")
_SAFE_SETTINGS = ("pipefail", "errexit", "nounset", "xtrace", "verbose")
_SAYSO_MAIN = re.compile(r"(^|/)sayso/(__main__\.py|cli/main\.py)?$")
_DELETES_RECORDS = re.compile(r"(\.|::|->)((delete|destroy|drop)(_all|_by|_table)?|truncate)\b")
_UNSEEN = "it takes code that cannot be seen"


def shell(call: Call, args: Arguments) -> None:
    operands = args.operands
    settings = args.given("-o")
    if args.unlisted or any(each not in _SAFE_SETTINGS for each in settings):
        call.doubt("an option changes how it reads commands")
    if call.name not in _POSIX_SHELLS or (operands and operands[0].startswith("+")):
        call.doubt("it reads commands in its own way")
        operands = [word for word in operands if not word.startswith(("+", "-"))]
    if args.has("-c") and operands:
        call.proposed = None
        call.run(_with_arguments(call, operands))
    elif operands and operands[0] not in _STDIN and not args.has("-s"):
        if args.words[0] == "-n" and len(args.options) == 1:
            call.use(operands[0], Access.READ)
            return
        run_script_file(call, operands[0], args.positions[0], shell=True)
        call.maybe_paths(operands[1:])
    else:
        _from_stdin(call, shell=True)


def _with_arguments(call: Call, operands: list[str]) -> str:
    if len(operands) > 1 and is_known(operands[1]):
        call.parameters = {"0": operands[1]} | parameters_of(operands[2:])
    elif len(set(operands[1:])) == 1:
        call.parameters = {"0": operands[1]}
    return operands[0]


def interpreter(call: Call, args: Arguments) -> None:
    """The entry's options with the role `pattern` give code."""
    inline = args.with_role("pattern")
    if args.has("-i --interactive") and "-i" not in args.entry.joined:
        call.doubt(_UNSEEN)
    if inline:
        for code in inline:
            _inline(call, code)
        call.maybe_paths(args.operands)
    elif args.operands and args.operands[0] not in _STDIN:
        run_script_file(call, args.operands[0], args.positions[0])
        call.maybe_paths(args.operands[1:])
        _known_script(call, args.words[args.positions[0] :])
    elif args.has("--test"):
        call.proposed = len(call.words)
    elif call.risk is not Risk.READ:
        _from_stdin(call)
        call.maybe_paths(args.operands[1:])


def python(call: Call, args: Arguments) -> None:
    words = args.words
    ends = (i for i, word in enumerate(words) if re.match(r"-[bBdEiIOPqsSuvx]*[mc]", word))
    at = next(ends, len(words))
    if call.risk is Risk.READ and not _loads_only_installed(call, words):
        call.at_least(Risk.EXECUTE, "it runs code")
    if at == len(words) or (args.positions and args.positions[0] < at):
        interpreter(call, args)
        return
    # Whatever follows a module or inline code is that code's own.
    option, value = re.split(r"(?<=[mc])", words[at], maxsplit=1)
    rest = [value, *words[at + 1 :]] if value else words[at + 1 :]
    if not rest or any(re.fullmatch(r"-[a-zA-Z]*i[a-zA-Z]*", w) for w in [*words[:at], option]):
        call.doubt(_UNSEEN)
    if option.endswith("c"):
        _inline(call, "".join(rest[:1]))
        call.maybe_paths(rest[1:])
    elif rest:
        _module(call, rest, joined=bool(value))


def _loads_only_installed(call: Call, words: list[str]) -> bool:
    """`python -m` looks in the working folder first, for the module and for all that it imports."""
    if words[:2] not in (["-m", "pip"], ["-m", "json.tool"]):
        return False
    if call.file_view.disturbed or call.context.remote or not is_known(call.folder):
        return False
    stems = {name.partition(".")[0].lower() for name in call.file_view.entries(call.folder)}
    return "pip" not in stems and stems.isdisjoint(sys.stdlib_module_names)


def under_python(call: Call, args: Arguments) -> None:
    """`coverage run` and its like take a script or `-m module`, as python does."""
    if args.command and args.has("-m --module"):
        _module(call, args.command, joined=False)
    elif args.command:
        run_script_file(call, args.command[0], len(args.words) - len(args.command))
        call.maybe_paths(args.command[1:])
        _known_script(call, args.command)


def _module(call: Call, words: list[str], joined: bool) -> None:
    module = words[0]
    program = "sayso" if module.partition(".")[0] == "sayso" else module.removesuffix(".__main__")
    entry = call.catalogue.shipped(program)
    if not is_known(module):
        call.doubt("its module is not known until it runs")
        call.run(words, "runner", apart=True)
    elif module in ("code", "pdb", "asyncio", "runpy", "trace", "profile"):
        call.doubt("its module runs other code")
        watch_code(call, "import " + " import ".join(words))
    elif entry and (entry.traits.risk is not Risk.READ or entry.written.handler or "." in program):
        call.run([program, *words[1:]], "runner", apart=joined or program != module)
        call.proposed = None
    else:
        call.fixed = call.proposed = len(call.words) - len(words) + 1
        call.maybe_paths(words[1:])


def stream_editor(call: Call, args: Arguments) -> None:
    """perl and ruby, whose -i rewrites the files that they are given."""
    in_place = any(re.match(r"-[0-9alnpswW]*i", word) for word in args.words if word[:2] != "--")
    inline = args.with_role("pattern")
    if in_place:
        for word in args.operands[0 if inline else 1 :]:
            call.use(word, Access.WRITE)
    interpreter(call, args)


def inline(call: Call, args: Arguments) -> None:
    """A subcommand whose operand is code, such as `deno eval`."""
    for code in args.operands:
        _inline(call, code)


def application_shell(call: Call, args: Arguments) -> None:
    """Code that runs inside a web application, with its database at hand."""
    given = args.with_role("pattern") + args.operands
    for code in given:
        _inline(call, code)
    if not given:
        _from_stdin(call)
    if any(map(_DELETES_RECORDS.search, given or [call.stdin or ""])):
        call.destroys("its code deletes records")
        call.tag(Effect.DATABASE_DESTROY)


def run_script_file(call: Call, word: str, position: int, shell: bool = False) -> None:
    call.at_least(Risk.EXECUTE, "it runs a script")
    call.proposed = position + 2
    if word in _STDIN:
        _from_stdin(call, shell)
    elif word.startswith("/dev/") or "://" in word:
        call.doubt(_UNSEEN)
    else:
        call.use(word, Access.READ)
        _as_program(call, word, call.words[position + 2 :])
        watch_run_file(call, word, call.words[position + 2 :], shell)


def _as_program(call: Call, script: str, words: list[str]) -> None:
    """What the policy says of a script holds however the script is started."""
    call.tails.append([script.rpartition("/")[2], *words])
    if taught := call.catalogue.taught(normpath(script), words):
        traits = taught[0].traits
        call.at_least(traits.risk or Risk.UNKNOWN, "the policy says so")
        for effect in traits.effects:
            call.tag(effect)


def _known_script(call: Call, words: list[str]) -> None:
    """Scripts such as manage.py and artisan have subcommands that the catalogue knows."""
    if _SAYSO_MAIN.search(words[0]):
        call.run(["sayso", *words[1:]], "runner", apart=True)
        return
    name = words[0].rpartition("/")[2]
    entry = call.catalogue.shipped(name) if is_known(name) else None
    if entry and (entry.has_subcommands or name == "sayso"):
        call.named_only = True
        call.run([words[0] if "/" in words[0] else name, *words[1:]], "runner")


def _inline(call: Call, code: str) -> None:
    call.at_least(Risk.EXECUTE, "it runs code given on its command line")
    call.proposed = None
    if UNKNOWN in code:
        call.doubt("part of its code is not known until it runs")
    watch_code(call, code)
    watch_snippet(call, code)


def _from_stdin(call: Call, shell: bool = False) -> None:
    call.open_ended = True
    call.proposed = None
    code = call.stdin
    if code is None:
        call.doubt("it is interactive, so it takes code that cannot be seen")
        return
    call.at_least(Risk.EXECUTE, "it runs code from its input")
    if isinstance(code, FileText):
        redirected = [use.path for use in call.files if use.redirect and use.access is Access.READ]
        for path in redirected or call.file_view.earlier.last_read:
            watch_run_file(call, path, [], shell)
    elif shell:
        call.inner.append(Inner(code, "plain", UNKNOWN, call.folder))
    else:
        _inline(call, code)
