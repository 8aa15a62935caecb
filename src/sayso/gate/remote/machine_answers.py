"""A client's answers about its machine. A server gets what the call needs, and no secret."""

import os
import re
from typing import Any, get_args

from msgspec.structs import replace

from sayso.base.secrets import mask_secrets
from sayso.base.text import shortened
from sayso.core.sensitive_files import is_secret_path
from sayso.gate.machine import LocalMachine
from sayso.gate.remote.machine_questions import Ask
from sayso.gate.remote.wire import MachineAnswer, MachineQuestion, ToolCall

_KNOWN = MachineAnswer(ask="questions", answer=get_args(Ask))
_MOST_GUESSES = 8
_SHELL_SCRIPT = re.compile(r"#!.*\b(ba|da|z|a|k)?sh\b")


def add_answers(machine: LocalMachine, questions: list[MachineQuestion], call: ToolCall) -> None:
    if not call.machine:
        call.machine.append(_KNOWN)
    for question in questions:
        reply = MachineAnswer(ask=question.ask, of=question.of)
        try:
            call.machine.append(replace(reply, answer=_answer(machine, question, call)))
        except OSError as error:
            call.machine.append(replace(reply, error=shortened(str(error), 500)))


def _answer(machine: LocalMachine, question: MachineQuestion, call: ToolCall) -> Any:
    match question.ask, question.of:
        case "questions", _:
            return _KNOWN.answer
        case "contents", (path,):
            shown = _names(machine, call, path) and "content" in call.args
            return machine.contents(path) if shown and not _is_secret(machine, path) else None
        case "script", (path,):
            return _script(machine, call, path)
        case "holds", (path, _, *texts):
            if not _may_look_for(texts, path, call):
                return True
    return getattr(machine, question.ask)(*question.of)


def _may_look_for(texts: list[str], path: str, call: ToolCall) -> bool:
    """Otherwise a server could spell out any file, one guess at a time."""
    said = f"{call.args} {getattr(call, 'search', '')}"
    guesses = sum(each.ask == "holds" and each.of[:1] == (path,) for each in call.machine)
    return guesses < _MOST_GUESSES and all(text in said for text in texts)


def _names(machine: LocalMachine, call: ToolCall, path: str) -> bool:
    """For a diff, the server may see the file that the call is about, and no other."""
    folder = os.path.abspath(call.cwd or ".")
    named = (text for text in call.args.values() if isinstance(text, str) and len(text) < 4096)
    return any(machine.resolve(os.path.join(folder, text)) == path for text in named)


def _script(machine: LocalMachine, call: ToolCall, path: str) -> str | None:
    """Only a shell script that the call names, or that such a script names, with keys masked."""
    name = os.path.basename(path)
    said = [str(call.args), *(each.answer or "" for each in call.machine if each.ask == "script")]
    named = re.compile(rf"(?<![\w.-]){re.escape(name)}(?![\w.-])")
    if not any(map(named.search, said)) or _is_secret(machine, path):
        return None
    text = machine.script(path)
    if text is None or not (name.endswith((".sh", ".bash", ".zsh")) or _SHELL_SCRIPT.match(text)):
        return None
    return mask_secrets(text, lambda _: "masked")


def _is_secret(machine: LocalMachine, path: str) -> bool:
    real = machine.resolve(path)
    state = machine.state_folder().rstrip("/") + "/"
    return is_secret_path(path) or is_secret_path(real) or real.startswith(state)
