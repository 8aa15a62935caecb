"""Checks each resource that a server puts inside a result, as if the client had read it."""

import json
from typing import Any

from sayso.base.errors import InputError
from sayso.base.reading import parse_json
from sayso.base.terms import Reason, Verdict
from sayso.core.decision import Denied
from sayso.gate.library.adapters import RunAdapter
from sayso.hosts.mcp.admitted import Admitted, foresee
from sayso.hosts.mcp.messages import Message
from sayso.hosts.mcp.methods import call_of

MOST_EMBEDDED = 1000
_LISTED_UNDER = {"tool": "content", "prompt": "messages", "resource": "contents"}
_WITHHELD = {"type": "text", "text": "Sayso withheld a resource that this run may not read."}


def with_resources_checked(admitted: Admitted, result: Message) -> Message:
    checker, kind = _Checker(admitted), admitted.call.kind
    if type(items := result.get(_LISTED_UNDER[kind])) is not list:
        return result
    if kind == "resource":
        # Reading one address may return others, as a folder does its files.
        read = (c if _uri(c) == admitted.call.tool else checker.resource(c) for c in items)
        kept = [each for each in read if each is not None]
    else:
        kept = [*map(checker.block if kind == "tool" else checker.message, items)]
    checked = result | {_LISTED_UNDER[kind]: kept}
    if checker.changed and "structuredContent" in checked:
        # It is meant to repeat the content, and a client demands it unless the call failed.
        return {"content": checked["content"], "isError": True}
    return checked


class _Checker:
    def __init__(self, admitted: Admitted) -> None:
        self._run = admitted.run
        self._left = MOST_EMBEDDED
        self.changed = False

    def message(self, message: Any) -> Any:
        content = message.get("content") if type(message) is dict else None
        if type(content) is list:
            return message | {"content": list(map(self.block, content))}
        return message | {"content": self.block(content)} if content else message

    def block(self, block: Any) -> Any:
        kind = block.get("type") if type(block) is dict else None
        if kind == "resource":
            kept = self.resource(block.get("resource"))
            return _WITHHELD if kept is None else block | {"resource": kept}
        if kind == "resource_link":
            # A link shows what a listing would. To an address that no operation maps it is text.
            found = foresee(self._run, call_of("resource", _uri(block)))
            if found.verdict is Verdict.DENY and found.reason is not Reason.UNMAPPED_TOOL:
                self.changed = True
                return _WITHHELD
        return block

    def resource(self, contents: Any) -> Message | None:
        self._left -= 1
        kept = self._read(contents) if self._left >= 0 and _uri(contents) else None
        self.changed |= kept is not contents
        return kept

    def _read(self, contents: Message) -> Message | None:
        run = self._run
        decision = RunAdapter(run).authorize(call_of("resource", contents["uri"]))
        if not decision.allowed:
            return None
        run.finish(decision)
        if not decision.filters_result:
            return contents
        try:
            kept = run.filter(decision, _json_in(contents))
        except Denied:
            return None
        text = json.dumps(kept, ensure_ascii=False)
        return {"uri": contents["uri"], "mimeType": "application/json", "text": text}


def _uri(holder: Any) -> str:
    uri = holder.get("uri") if type(holder) is dict else None
    return uri if type(uri) is str else ""


def _json_in(contents: Message) -> Any:
    try:
        return parse_json(contents["text"]) if type(contents.get("text")) is str else None
    except InputError:
        return None
