"""awk, whose programs can write files and run commands."""

import re

from sayso.base.terms import Access, Risk
from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.call import Call
from sayso.shell.evaluate.values import NUMBER, UNKNOWN
from sayso.shell.handlers.guard import watch_code

_AWK_TOKEN = re.compile(
    r'"(?:[^"\\\n]|\\.)*+"|#[^\n]*|\|\||>=|>>|\+\+|--|[\w$.]+|\\\n|\S|\n', re.DOTALL
)
_AWK_REGEX = re.compile(r"/(?:\[\^?\]?(?:\[:\w+:\]|[^\]\n/])*+\]|[^/\\\n\[]|\\.)*+/")
_AWK_BEFORE_REGEX = frozenset({"print", "printf", "return", "in", "case", "else", "do", "exit"})
_AWK_AMBIGUOUS = frozenset({")", "++", "--", "length", "getline"})
"""Awks differ on whether a slash after one of these starts a pattern."""


def awk(call: Call, args: Arguments) -> None:
    programs, files = args.with_role("pattern"), args.operands
    libraries = args.given("-i --include")
    if args.with_role("pattern-file"):
        call.at_least(Risk.EXECUTE, "it runs an awk program from a file")
        call.proposed = 0
    elif not programs:
        programs, files = files[:1], files[1:]
    if set(libraries) - {"inplace"} or args.unlisted:
        call.doubt("an option makes it load code or write files")
    for program in programs:
        _awk_program(call, program.replace(NUMBER, "1"))
    for file in files:
        if not re.match(r"[A-Za-z_]\w*=", file):
            call.use_as("read", file)
            if libraries:
                call.use(file, Access.WRITE)


def _awk_program(call: Call, program: str) -> None:
    call.file_view.budget.spend(len(program))
    if UNKNOWN in program:
        call.doubt("part of its program is not known until it runs")
    if not re.search(r"[>|@]|system|getline|ARG|ENVIRON|SYMTAB", program):
        return
    tokens = _awk_tokens(program)
    if tokens is None:
        call.doubt("its program could not be worked out")
        return
    printing, depth = False, 0
    for index, token in enumerate(tokens[:-2]):
        following = tokens[index + 1]
        if token in ("print", "printf"):
            printing, depth = True, 0
        elif token in (";", "}") or (
            token == "\n" and tokens[index - 1] not in (",", "&", "||", "?", ":")
        ):
            printing = printing and depth > 0
        elif token in ("(", ")"):
            depth += 1 if token == "(" else -1
        elif token in (">", ">>") and printing and depth <= 0:
            whole = following[0] == '"' and "\\" not in following and tokens[index + 2] in ";}\n"
            call.use(following[1:-1] if whole else UNKNOWN, Access.WRITE)
        elif token in ("system", "|", "@", "ARGV", "ARGC", "ENVIRON", "SYMTAB") or (
            token == "getline" and "<" in tokens[index : index + 8]
        ):
            if token == "ENVIRON":
                call.shows_environment()
            call.doubt("its program runs commands or reaches other files")
            _awk_commands(call, tokens[max(index - 1, 0) : index + 3])


def _awk_commands(call: Call, tokens: list[str]) -> None:
    for token in tokens:
        if token[0] == '"' and ("system" in tokens or "|" in tokens):
            watch_code(call, token)
            call.hook(f"{token[1:-1]} {UNKNOWN}", "its program runs a command")


def _awk_tokens(program: str) -> list[str] | None:
    tokens: list[str] = []
    at = 0
    while match := _AWK_TOKEN.search(program, at):
        token, at = match[0], match.end()
        last = tokens[-1] if tokens else "\n"
        if token == '"':
            return None
        if token == "/":
            divides = last[-1].isalnum() or last[-1] in '_.)]"' or last in ("++", "--", "//")
            if last in _AWK_BEFORE_REGEX or not divides:
                regex = _AWK_REGEX.match(program, match.start())
                if regex is None:
                    return None
                token, at = "//", regex.end()
            elif last in _AWK_AMBIGUOUS and re.match(r'[^/\n]*["#][^\n]*/', program[at:]):
                return None
        if token[0] != "#" and token != "\\\n" and not (token == last == "\n"):
            tokens += re.findall(r"[\d.$]+|\w+", token) if token[0] in "0123456789.$" else [token]
    return [*tokens, "\n", "\n"]
