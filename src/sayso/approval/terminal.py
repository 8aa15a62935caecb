"""The question, as it is put at a terminal."""

import os
import select
import termios
import threading
import time
from collections.abc import Callable
from typing import TextIO

from rich.console import Console
from rich.text import Text

from sayso.approval.approver import Answer, ApprovalRequest
from sayso.approval.phrases import PHRASE_LIFETIME
from sayso.base.terms import Tier
from sayso.base.text import shortened, visible

DEFAULT_TIMEOUT = 300.0
_LINES_AT_FIRST = 40
_CHARACTERS_AT_FIRST = 4000
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_one_question_at_a_time = threading.Lock()


class TerminalApprover:
    """Asks on the controlling terminal, never on standard input, which an agent may own.

    Enter and the end of input mean no. After a time-out the call does not run either.
    """

    def __init__(self, timeout: float = DEFAULT_TIMEOUT) -> None:
        self._timeout = timeout

    def decide(self, request: ApprovalRequest) -> Answer:
        with _one_question_at_a_time, open("/dev/tty", "w", errors="replace") as screen:
            return self.ask(request, screen, "/dev/tty") or Answer.no()

    def ask(
        self,
        request: ApprovalRequest,
        screen: TextIO,
        keyboard: str,
        still_open: Callable[[], bool] = lambda: True,
        *,
        unexpected: bool = True,
    ) -> Answer | None:
        """None if the request was settled elsewhere meanwhile."""
        console = Console(file=screen, highlight=False, markup=False, emoji=False, soft_wrap=True)
        timeout = min(self._timeout, PHRASE_LIFETIME) if request.phrase else self._timeout
        keys = os.open(keyboard, os.O_RDONLY | os.O_NOCTTY)
        try:
            if unexpected:  # keys pressed before the question appeared are no answer to it
                termios.tcflush(keys, termios.TCIFLUSH)
            cut = _show(console, request, whole=request.tier is Tier.HIGH)
            if request.tier is Tier.HIGH:
                return Answer.once()  # the gate takes it to mean that the person has seen it
            while True:
                console.print(_choices(request, cut), end="")
                try:
                    typed = _read_line(keys, timeout, still_open)
                except TimeoutError:
                    console.print()
                    return Answer("no", timed_out=True)
                if typed is None:
                    console.print()
                    return None
                if typed.lower() != "v":
                    return _answer(typed, request)
                cut = _show(console, request, whole=True)
        finally:
            os.close(keys)


def _show(console: Console, request: ApprovalRequest, *, whole: bool) -> bool:
    """Returns whether anything was left out."""
    is_command = request.details.startswith("$ ") and request.summary.startswith("$ ")
    text = request.details if is_command else f"{visible(request.summary)}\n{request.details}"
    shown = text = text.rstrip("\n")
    if not whole:
        shown = "\n".join(text[:_CHARACTERS_AT_FIRST].split("\n")[:_LINES_AT_FIRST])
    first, *rest = visible(shown, keep="\n\t").split("\n")
    console.print()
    console.print(Text(first, "bold"))
    # The bar sets the agent's text apart, so that it cannot pass for the lines below it.
    # A command that the person is to copy and run goes without.
    bar = "" if is_command and request.tier is Tier.HIGH else "  | "
    for line in rest:
        style = "bold" if is_command else _DIFF_STYLES.get(line[:1], "")
        console.print(Text.assemble((bar, "dim"), (line, style)))
    if len(shown) < len(text):
        left = f"  ... {len(text) - len(shown):,} more characters are not shown; type v to see them"
        console.print(Text(left, "bold yellow"))
    for label, value in _facts(request):
        console.print(Text.assemble((f"  {label:<9}", "dim"), visible(value)))
    return len(shown) < len(text)


def _facts(request: ApprovalRequest) -> list[tuple[str, str]]:
    facts = [("Who", f"{request.agent}, for {request.user}, in {request.cwd or request.project}")]
    for question in request.questions:
        facts.append(("Why", f"{shortened(question.text, 120)}: {'; '.join(question.why)}"))
    if request.reason:
        facts.append(("It says", request.reason))
    if request.escalated:
        facts.append(("Note", "a leader could not approve this, and passed it on to you"))
    for rule in request.remember:
        facts.append(("Always", f"remembers {rule.operation} {rule.match}"))
    if request.remember:
        facts.append(("", f"for {request.user} through {request.agent}, in {request.project}"))
    if request.tier is Tier.HIGH:
        facts.append(("Tier", "high: the agent cannot do this. If you want it, run it yourself."))
    return facts


def _choices(request: ApprovalRequest, cut: bool) -> Text:
    if request.phrase:
        return Text.assemble("To approve, type  ", (request.phrase, "bold"), "  (Enter is no)\n> ")
    keys = "y/N" + "/a" * request.rememberable + "/v" * cut
    return Text.assemble(("Allow? ", "bold"), f"[{keys}] (n and a reason tells the agent why) ")


def _answer(typed: str, request: ApprovalRequest) -> Answer:
    word, _, reason = typed.partition(" ")
    if not typed or word.lower().rstrip(",:.") in ("n", "no"):
        return Answer.no(reason.strip())
    if request.phrase:
        return Answer.confirm(typed)
    if typed.lower() in ("y", "yes"):
        return Answer.once()
    if typed.lower() in ("a", "always") and request.rememberable:
        return Answer.always()
    return Answer.no()


def _read_line(keys: int, timeout: float, still_open: Callable[[], bool]) -> str | None:
    """None once no answer is wanted. The end of input reads as an empty line."""
    deadline = time.monotonic() + timeout
    while still_open():
        if (left := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        if select.select([keys], [], [], min(left, 0.5))[0]:
            return os.read(keys, 4096).decode(errors="replace").strip()
    return None
