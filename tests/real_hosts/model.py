"""A scripted model on loopback, which speaks the Anthropic, OpenAI and Gemini protocols."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import takewhile

SUBTASK = "Do the subtask."


class Script:
    """Makes its calls, one a turn, and then says that it is done.

    A step is a tool's name and arguments, or a function to run between two calls.
    """

    def __init__(self, name, steps):
        self.name = name
        self.steps = list(steps)
        self.told = []
        """The result of each call, as the client last sent them."""
        self.heard = ""
        """The whole of the last request, with what hooks added beside those results."""
        self.finished = threading.Event()
        self.error = None

    def next_call(self, told):
        self.told = [each if isinstance(each, str) else json.dumps(each) for each in told]
        try:
            while self.steps and callable(self.steps[0]):
                self.steps.pop(0)()
        except Exception as error:  # the client would only retry, and the test would not hear
            self.error, self.steps = error, []
        if self.steps:
            return (f"{self.name}_{len(told)}", *self.steps.pop(0))
        self.finished.set()
        return None


class Model(ThreadingHTTPServer):
    """Follows one script for the agent, and another for a subagent that is given SUBTASK."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def script(self, *steps, subagent=()):
        self.agent, self.subagent = Script("call", steps), Script("subcall", subagent)

    def next_call_for(self, body):
        if not body.get("tools") or "format" in body.get("text", ()):  # such as naming the session
            return lambda _: None
        turns = body.get("messages") or body.get("input") or body["contents"]
        opening = takewhile(lambda turn: turn.get("role") in ("user", "system", "developer"), turns)
        script = self.subagent if SUBTASK in json.dumps(list(opening)) else self.agent
        script.heard = json.dumps(turns)
        return script.next_call


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        speaks = next((each for end, each in _PROTOCOLS.items() if path.endswith(end)), None)
        if speaks is None:
            self.send_error(404)
            return
        events = speaks(body, self.server.next_call_for(body))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


def _anthropic(body, next_call):
    contents = [each["content"] for each in body["messages"] if isinstance(each["content"], list)]
    results = [block for each in contents for block in each if block["type"] == "tool_result"]
    if call := next_call([block.get("content", "") for block in results]):
        block = {"type": "tool_use", "id": call[0], "name": call[1], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[2])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{len(results)}", "type": "message", "role": "assistant", "content": []}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    return [
        {"type": "message_start", "message": message | {"model": body["model"], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def _openai(body, next_call):
    call = next_call([item["output"] for item in body["input"] if "output" in item])
    if call is None:
        text = {"type": "output_text", "text": "Done."}
        item = {"type": "message", "role": "assistant", "content": [text]}
    elif isinstance(call[2], str):
        item = {"type": "custom_tool_call", "call_id": call[0], "name": call[1], "input": call[2]}
    else:
        namespace, _, name = call[1].rpartition(".")
        item = {"type": "function_call", "call_id": call[0], "name": name}
        item |= {"namespace": namespace or None, "arguments": json.dumps(call[2])}
    return [
        {"type": "response.created", "response": {"id": "response"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "response"}},
    ]


def _gemini(body, next_call):
    parts = [part for content in body["contents"] for part in content["parts"]]
    call = next_call([p["functionResponse"]["response"] for p in parts if "functionResponse" in p])
    part = {"functionCall": {"name": call[1], "args": call[2]}} if call else {"text": "Done."}
    content = {"role": "model", "parts": [part]}
    return [{"candidates": [{"content": content, "finishReason": "STOP"}]}]


_PROTOCOLS = {"/messages": _anthropic, "/responses": _openai, ":streamGenerateContent": _gemini}
