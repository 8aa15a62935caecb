"""The caller's machine, as far as the caller has described it. The server's own is never used."""

import posixpath
from typing import Any, get_args

import msgspec

from sayso.base.errors import InputError
from sayso.base.text import shortened
from sayso.gate.remote.machine_questions import Ask, FirstAsk
from sayso.gate.remote.wire import MachineAnswer, MachineQuestion, Path, Text
from sayso.shell.surroundings import UNREAD

NOWHERE = "/nonexistent"
_MOST_IN_EVIDENCE = 100
_SHAPES: dict[Ask, Any] = {
    "cwd": Path,
    "user_home": Path,
    "state_folder": Path,
    "guarded_paths": list[Path],
    "resolve": Path,
    "exists": bool,
    "is_folder": bool,
    "same_file": bool,
    "entries": list[Text],
    "secrets_below": list[Path],
    "links_below": list[Path],
    "holds": bool,
    "is_ignored": bool,
    "branch": Text | None,
    "push_branch": Text,
    "contents": str | None,
    "questions": list[Text],
    "is_searched_whole": bool,
    "network_setting": list[Text],
    "tmpdir": Text,
    "worktrees": list[Path],
    "is_restorable": bool,
    "is_all_ignored": bool,
    "script": str | None,
    "stamp": Text,
    "named_below": list[Path],
}
_FIRST_ASKS = frozenset(get_args(FirstAsk))
_NOT_IN_EVIDENCE = ("contents", "holds", "script", "stamp")


class ReportedMachine:
    """It guesses where it has no answer, so that one pass gathers many questions.

    A decision that left any question in `unanswered` must be thrown away. A client that does not
    know a question is never asked it, and then the guess stands, so each is the cautious one.
    """

    def __init__(self, answers: list[MachineAnswer]) -> None:
        self._answers = {(each.ask, each.of): _checked(each) for each in answers}
        listed = self._answers.get(("questions", ()))
        self._understood = _FIRST_ASKS.union(listed.answer or ()) if listed else _FIRST_ASKS
        self._used: dict[tuple[Ask, tuple[str, ...]], Any] = {}
        self.unanswered: dict[MachineQuestion, None] = {}

    def evidence(self) -> list[str]:
        lines = [
            shortened(f"{' '.join((ask, *of))}: {msgspec.json.encode(answer).decode()}", 500)
            for (ask, of), answer in self._used.items()
            if ask not in _NOT_IN_EVIDENCE and not (ask == "resolve" and of == (answer,))
        ]
        left_out = len(lines) - _MOST_IN_EVIDENCE
        return lines if left_out <= 0 else [*lines[:_MOST_IN_EVIDENCE], f"and {left_out:,} more"]

    def cwd(self) -> str:
        return str(self._said("cwd", NOWHERE))

    def user_home(self) -> str:
        return str(self._said("user_home", f"{NOWHERE}/home"))

    def state_folder(self) -> str:
        return str(self._said("state_folder", f"{NOWHERE}/state"))

    def guarded_paths(self, root: str) -> list[str]:
        return list(self._said("guarded_paths", [], root))

    def resolve(self, path: str, settled: str = "") -> str:
        return str(self._said("resolve", posixpath.normpath(path), path))

    def exists(self, path: str) -> bool:
        return bool(self._said("exists", False, path))

    def is_folder(self, path: str) -> bool:
        return bool(self._said("is_folder", False, path))

    def same_file(self, one: str, other: str) -> bool:
        return bool(self._said("same_file", False, one, other))

    def entries(self, folder: str) -> list[str]:
        return list(self._said("entries", [], folder))

    def secrets_below(self, folder: str) -> list[str]:
        return list(self._said("secrets_below", [], folder))

    def links_below(self, folder: str) -> list[str]:
        return list(self._said("links_below", [], folder))

    def named_below(self, folder: str, *globs: str) -> list[str]:
        return list(self._said("named_below", [], folder, *globs))

    def holds(self, path: str, case: str, *texts: str) -> bool:
        return bool(self._said("holds", True, path, case, *texts))

    def is_ignored(self, path: str) -> bool:
        return bool(self._said("is_ignored", False, path))

    def branch(self, folder: str) -> str | None:
        branch: str | None = self._said("branch", None, folder)
        return branch

    def push_branch(self, folder: str, branch: str) -> str:
        return str(self._said("push_branch", branch, folder, branch))

    def contents(self, path: str) -> str | None:
        text: str | None = self._said("contents", None, path)
        return text

    def stamp(self, path: str) -> str:
        return str(self._said("stamp", "", path))

    def is_searched_whole(self, folder: str) -> bool:
        return bool(self._said("is_searched_whole", False, folder))

    def network_setting(self, kind: str, *of: str) -> list[str]:
        return list(self._said("network_setting", [], kind, *of))

    def tmpdir(self) -> str:
        return str(self._said("tmpdir", ""))

    def worktrees(self, folder: str) -> list[str]:
        return list(self._said("worktrees", [], folder))

    def is_restorable(self, path: str) -> bool:
        return bool(self._said("is_restorable", False, path))

    def is_all_ignored(self, path: str, *names: str) -> bool:
        return bool(self._said("is_all_ignored", False, path, *names))

    def script(self, path: str) -> str | None:
        text: str | None = self._said("script", UNREAD, path)
        return text

    def _said(self, ask: Ask, guess: Any, *of: str) -> Any:
        if ask not in self._understood:
            return guess
        if (reply := self._answers.get((ask, of))) is None:
            # A question that follows from a guess is not worth the caller's answer.
            if not (self.unanswered and any(path.startswith(NOWHERE) for path in of)):
                self.unanswered[MachineQuestion(ask=ask, of=of)] = None
            return guess
        if reply.error is not None:
            raise OSError(reply.error)
        self._used[ask, of] = reply.answer
        return reply.answer


def _checked(reply: MachineAnswer) -> MachineAnswer:
    try:
        if reply.error is None:
            msgspec.convert(reply.answer, _SHAPES[reply.ask])
    except msgspec.ValidationError as error:
        raise InputError(f"the answer to `{reply.ask}` does not fit: {error}") from None
    return reply
