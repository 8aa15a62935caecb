"""Takes out of a result whatever the user may not see."""

import json
from typing import Any

from sayso.base.errors import InputError
from sayso.base.reading import parse_json
from sayso.base.warn import warn
from sayso.core.decision import Denied
from sayso.gate.library.tools import FAILED
from sayso.hosts.mcp.admitted import Admitted
from sayso.hosts.mcp.embedded import with_resources_checked
from sayso.hosts.mcp.messages import INTERNAL_ERROR, Message, error, part, tool_error


def passed(admitted: Admitted, body: Message) -> Message:
    """The body of the reply, `result` or `error`, in place of the server's."""
    if admitted.filtered:
        return _filtered(admitted, body)
    return (
        {"result": with_resources_checked(admitted, body["result"])}
        if part(body, "result")
        else body
    )


def _filtered(admitted: Admitted, body: Message) -> Message:
    """Rebuilt from the items that the user may see. Nothing else of it survives."""
    result, is_tool = part(body, "result"), admitted.call.kind == "tool"
    if "error" in body or result.get("isError"):
        return _withheld(FAILED, is_tool)
    try:
        # What cannot be read goes in as None, so that the gate records why it is withheld.
        kept = admitted.run.filter(admitted.decision, _data_in(result, admitted.call.kind))
    except Denied as denied:
        warn("a result was withheld: `sayso audit --event result_withheld` says why")
        return _withheld(str(denied), is_tool)
    text = json.dumps(kept, ensure_ascii=False)
    if not is_tool:
        content = {"uri": admitted.call.tool, "mimeType": "application/json", "text": text}
        return {"result": {"contents": [content]}}
    structured = {} if result.get("structuredContent") is None else {"structuredContent": kept}
    return {"result": {"content": [{"type": "text", "text": text}], **structured}}


def _withheld(text: str, is_tool: bool) -> Message:
    return {"result": tool_error(text)} if is_tool else error(INTERNAL_ERROR, text)


def _data_in(result: Message, kind: str) -> Any:
    if kind == "prompt" or result.get("resultType", "complete") != "complete":
        return None
    if result.get("structuredContent") is not None:
        return result["structuredContent"]
    match result.get("content" if kind == "tool" else "contents"):
        case [{"text": str(text)}]:
            try:
                return parse_json(text)
            except InputError:
                return None
    return None
