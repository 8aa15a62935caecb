"""What one decision may cost. Each limit alone leaves their product open, so all work is summed."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

from msgspec import Struct, field

from sayso.shell.limits import MAX_LOOKING_SECONDS, MAX_SECONDS, MAX_TEXT, MAX_WORK, LimitError

T = TypeVar("T")

_WORK_BETWEEN_CLOCK_READINGS = 2_000
_SLOW_QUESTION = 3_000


class Budget(Struct, eq=False):
    """A unit of work is about a microsecond. Counting it makes a refusal repeatable."""

    share: float = 1.0
    """How much of it may be spent by now."""
    _work: int = 0
    _text: int = 0
    _next_reading: int = _WORK_BETWEEN_CLOCK_READINGS
    _since: float | None = None
    _looking: float = 0.0
    _answers: dict[tuple[object, ...], Any] = field(default_factory=dict)

    def once(self, question: Callable[..., T], *of: str, work: int = _SLOW_QUESTION) -> T:
        """Asks the machine something costly, such as what git says, once in a decision."""
        key = question, *of
        if key not in self._answers:
            self.spend(work)
            self._answers[key] = question(*of)
        answer: T = self._answers[key]
        return answer

    def look(self, question: Callable[[str], T], folder: str) -> T:
        """As `once`, for a look below a folder, whose cost is not the command's doing."""
        began = time.thread_time()
        answer = self.once(question, folder, work=30)
        took = time.thread_time() - began
        self._looking += took
        if self._since is not None:
            self._since += took
        if self._looking > MAX_LOOKING_SECONDS:
            raise LimitError("it searches more files than can be checked")
        return answer

    def spend(self, work: int) -> None:
        self._work += work
        if self._work > self._next_reading:
            self._check()

    def hold(self, characters: int) -> None:
        """Called before the text is made, so that it never is."""
        if self._text + characters > MAX_TEXT:
            raise LimitError(f"its text grows past {MAX_TEXT:,} characters")
        self._text += characters

    def allow_text(self, characters: int) -> None:
        """Text that was handed in is in memory already."""
        self._text -= characters

    def _check(self) -> None:
        self._next_reading = self._work + _WORK_BETWEEN_CLOCK_READINGS
        # The clock catches work that nobody thought to count. It stands still while others run.
        now = time.thread_time()
        self._since = self._since or now
        if self._work > MAX_WORK * self.share or now - self._since > MAX_SECONDS * self.share:
            raise LimitError("it stands for too many words, paths and commands to check")
