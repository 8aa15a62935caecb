"""A recorded call's heading, with all of a long command, which its summary cuts."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

_CUT_COMMAND = re.compile(r"\$ (.*?) ?… \[[\d,]+ more characters\]( … .*)?", re.DOTALL)


def whole_summary(decision: Mapping[str, Any]) -> str:
    summary = str(decision.get("summary") or decision.get("tool") or "")
    if not (cut := _CUT_COMMAND.fullmatch(summary)):
        return summary
    # Never a guess between two, since an agent could add an argument that starts alike.
    alike = {text for text in _texts(decision.get("args")) if text.startswith(cut[1])}
    if len(alike) == 1:
        return f"$ {alike.pop()}"
    if cut[2]:  # an earlier release kept only the start
        return summary
    parts = [part for check in decision.get("checks", ()) for part in check.get("parts", ())]
    return f"{summary}, of which the last part is: {parts[-1]['part']}" if parts else summary


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
