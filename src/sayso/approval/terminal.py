"""The question, as it is put at a terminal."""

import os
import select
import termios
import threading
import time
from collections.abc import Callable, Sequence
from typing import TextIO

from rich.console import Console
from rich.text import Text

from sayso.approval.approver import Answer, ApprovalRequest
from sayso.approval.map_choice import MapChoice
from sayso.approval.phrases import PHRASE_LIFETIME
from sayso.approval.terminal_card import show_card
from sayso.base.terms import Tier
from sayso.base.text import visible

DEFAULT_TIMEOUT = 300.0
_WHILE_PASSKEY = Text.assemble(
    ("Waiting for your passkey. ", "bold"), "(Enter leaves it for you to run; n refuses) "
)
_one_question_at_a_time = threading.Lock()


class TerminalApprover:
    """Asks on the controlling terminal, never on standard input, which an agent may own.

    Enter and the end of input mean no. After a time-out the call does not run either.
    """

    def __init__(self, timeout: float = DEFAULT_TIMEOUT) -> None:
        self._timeout = timeout

    def decide(self, request: ApprovalRequest) -> Answer:
        with _one_question_at_a_time, open("/dev/tty", "w", errors="replace") as screen:
            answer = self.ask(request, screen, "/dev/tty")
        return answer if isinstance(answer, Answer) else Answer.no()

    def ask(
        self,
        request: ApprovalRequest,
        screen: TextIO,
        keyboard: str,
        still_open: Callable[[], bool] = lambda: True,
        *,
        unexpected: bool = True,
        passkey_link: str = "",
        map_choices: Sequence[MapChoice] = (),
    ) -> Answer | MapChoice | None:
        """None if the request was settled elsewhere meanwhile."""
        console = Console(file=screen, highlight=False, markup=False, emoji=False, soft_wrap=True)
        timeout = min(self._timeout, PHRASE_LIFETIME) if request.phrase else self._timeout
        keys, high = os.open(keyboard, os.O_RDONLY | os.O_NOCTTY), request.tier is Tier.HIGH

        def read(prompt: Text) -> str:
            console.print(prompt, end="")
            return _read_line(keys, timeout, still_open)

        try:
            if unexpected:  # keys pressed before the question appeared are no answer to it
                termios.tcflush(keys, termios.TCIFLUSH)
            cut = show_card(console, request, passkey_link, whole=high)
            if high:
                # The gate takes a yes to mean that the person has seen it, and will run it.
                typed = read(_WHILE_PASSKEY) if passkey_link else ""
                return _answer(typed, request) if _is_no(typed) else Answer.once()
            while True:
                typed = read(_choices(request, cut, bool(map_choices)))
                if typed.lower() == "v":
                    cut = show_card(console, request, passkey_link, whole=True)
                elif typed.lower() != "m" or not map_choices:
                    return _answer(typed, request)
                elif chosen := _numbered(map_choices).get(read(_map_menu(map_choices))):
                    return chosen
        except (TimeoutError, _SettledElsewhereError) as ending:
            console.print()
            return Answer("no", timed_out=True) if isinstance(ending, TimeoutError) else None
        finally:
            os.close(keys)


class _SettledElsewhereError(Exception):
    pass


def _choices(request: ApprovalRequest, cut: bool, mappable: bool) -> Text:
    if request.phrase:
        return Text.assemble("To approve, type  ", (request.phrase, "bold"), "  (Enter is no)\n> ")
    keys = "y/N" + "/a" * request.rememberable + "/m" * mappable + "/v" * cut
    hint = "m says what it does, for good; " * mappable + "n and a reason tells the agent why"
    return Text.assemble(("Allow? ", "bold"), f"[{keys}] ({hint}) ")


def _numbered(choices: Sequence[MapChoice]) -> dict[str, MapChoice]:
    return {str(number): choice for number, choice in enumerate(choices, 1)}


def _map_menu(choices: Sequence[MapChoice]) -> Text:
    lines = (f"  {n}  {visible(choice.label)}\n" for n, choice in _numbered(choices).items())
    return Text.assemble(*lines, ("Add which to the policy? ", "bold"), "(Enter goes back) ")


def _is_no(typed: str) -> bool:
    return typed.partition(" ")[0].lower().rstrip(",:.") in ("n", "no")


def _answer(typed: str, request: ApprovalRequest) -> Answer:
    if not typed or _is_no(typed):
        return Answer.no(typed.partition(" ")[2].strip())
    if request.phrase:
        return Answer.confirm(typed)
    if typed.lower() in ("y", "yes"):
        return Answer.once()
    if typed.lower() in ("a", "always") and request.rememberable:
        return Answer.always()
    return Answer.no()


def _read_line(keys: int, timeout: float, still_open: Callable[[], bool]) -> str:
    """The end of input reads as an empty line."""
    deadline = time.monotonic() + timeout
    while still_open():
        if (left := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        if select.select([keys], [], [], min(left, 0.5))[0]:
            return os.read(keys, 4096).decode(errors="replace").strip()
    raise _SettledElsewhereError
