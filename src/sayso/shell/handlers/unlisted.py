"""Programs that the catalogue does not describe, any of which may be a wrapper."""

import re

from sayso.base.terms import Effect, Risk
from sayso.shell.catalogue.verbs import destroying_word
from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.call import Call
from sayso.shell.evaluate.values import is_known, shown
from sayso.shell.handlers.guard import PERSONAL_COMMANDS, watch_code

_MOST_WORDS_BEFORE = 12
"""How far into its arguments a wrapped command is looked for."""


def watch_unknown_program(call: Call) -> None:
    """What follows it is judged as a command too, which can only make the answer stricter."""
    words = call.words
    subcommand = next(filter(is_known, words[1:]), "")
    if not call.name and PERSONAL_COMMANDS.fullmatch(subcommand):
        call.tag(Effect.SAYSO_ADMIN)
    if call.risk not in (Risk.UNKNOWN, Risk.DESTRUCTIVE):
        return
    starts = _starts(call)
    call.tails += [[words[at].rpartition("/")[2], *words[at + 1 :]] for at in starts]
    call.tails += [words[at].split() for at in starts if " " in words[at].strip()]
    _follow_first(call, [at for at in starts if _may_do_harm(call, words[at])])


def watch_taught_program(call: Call) -> None:
    """A person has vouched for it, but not as a way round Sayso's own guard."""
    _follow_first(call, [at for at in _starts(call) if _name(call, call.words[at]) == "sayso"])


def watch_package(call: Call, words: list[str]) -> None:
    """A rule may name it, but not as a way to delete things or to run some other program."""
    if verb := destroying_word([word for word in words[1:] if not word.startswith("-")]):
        call.destroys(f"it is told to `{verb}`")
    call.maybe_paths(words[1:])
    call.tails.append([re.sub(r"(?<=.)(@|==).*", "", words[0]).rpartition("/")[2], *words[1:]])
    first = len(call.words) - len(words) + 1
    starts = [at for at in _starts(call) if at >= first]
    call.tails += [call.words[at:] for at in starts]
    _follow_first(call, [at for at in starts if _may_do_harm(call, call.words[at])])


def any_wrapper(call: Call, args: Arguments) -> None:
    """tmux and its like, whose arguments may also be whole scripts."""
    watch_unknown_program(call)
    for word in call.words[1:]:
        if " " in word.strip() and _may_do_harm(call, word.split()[0]):
            call.run(word, "hook", apart=True)
    if call.stdin:
        watch_code(call, call.stdin)


def only_listed_options(call: Call, args: Arguments) -> None:
    """For a query whose further options change something."""
    if args.unlisted:
        call.at_least(Risk.EXECUTE, f"its option `{shown(args.unlisted[0])}` may change something")


def unless_listing(call: Call, args: Arguments) -> None:
    """screen and crontab."""
    if args.words not in ([["-l"]] if call.name == "crontab" else [["-ls"], ["-list"]]):
        call.doubt("it can run commands that cannot be seen")
        any_wrapper(call, args)


def tmux(call: Call, args: Arguments) -> None:
    """A `;` starts another command, and a format runs what is in `#(…)`."""
    plain = args.positions[:1] == [2 * (args.words[:1] == ["-L"])]
    if not plain or any(re.search(r";$|#[^{\w]|#\{\w*[:;]|\0", word) for word in args.words):
        call.doubt(args.entry.written.note)
    if call.risk is not Risk.READ:
        any_wrapper(call, args)


def _starts(call: Call) -> list[int]:
    leading = enumerate(call.words[1 : _MOST_WORDS_BEFORE + 2], 1)
    return [at for at, word in leading if is_known(word) and word[:1] not in "-"]


def _name(call: Call, word: str) -> str:
    return call.catalogue.known_name(word.rpartition("/")[2])


def _may_do_harm(call: Call, word: str) -> bool:
    """Words such as `test`, `set` and `install` are far more often subcommands than programs."""
    name = _name(call, word)
    entry = call.catalogue.shipped(name)
    if entry is None or name in ("install", "link", "patch", "env", "watch", "script", "cap", "np"):
        return False
    return not entry.written.handler.startswith("builtins.") and name not in ("help", "type")


def _follow_first(call: Call, starts: list[int]) -> None:
    words = call.words
    for word in words[1:]:
        watch_code(call, word)
    guarded = [at for at in starts if _name(call, words[at]) == "sayso"]
    for at in dict.fromkeys([*starts[:1], *guarded[:1]]):
        if at + 1 < len(words):
            call.run(words[at:], "hook", apart=True)
