"""A relay in this process, with the test playing the client and the server, line by line."""

import json
import queue
import time

from sayso.hosts.mcp.messages import META, ProtocolError, encode
from sayso.hosts.mcp.reading import read_client
from sayso.hosts.mcp.relay import Relay

PATIENCE = 60
MINA = {"employeeId": 100, "period": "2026-H1"}
JOON = {"employeeId": 200, "period": "2026-H1"}
HELLO = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "test", "version": "1"},
}
STATELESS = {f"{META}protocolVersion": "2026-07-28", f"{META}clientCapabilities": {}}


def request(method, params=None, id=1):
    return {"jsonrpc": "2.0", "id": id, "method": method, "params": params or {}}


def call(tool, arguments, id=1, **params):
    return request("tools/call", {"name": tool, "arguments": arguments, **params}, id)


def text(words):
    return {"content": [{"type": "text", "text": words}]}


def refusal(reply):
    """The gate's view for the agent, from a tool error or a protocol error."""
    if "error" in reply:
        return reply["error"]["data"]
    assert reply["result"]["isError"] is True
    return reply["result"]["_meta"]["sayso/decision"]


def eventually(look):
    deadline = time.monotonic() + PATIENCE
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


def open_request(workspace):
    asks = eventually(lambda: [r for r in workspace.records("decision") if r["verdict"] == "ask"])
    return asks[-1]["request"]


def outcomes(workspace):
    return [record.get("error") or record["outcome"] for record in workspace.records("result")]


class End:
    """What has arrived at the client, or at the server."""

    def __init__(self):
        self._arrived = queue.SimpleQueue()

    def send(self, message):
        self._arrived.put(json.loads(encode(message)))

    def close(self):
        pass

    def next(self):
        return self._arrived.get(timeout=PATIENCE)

    @property
    def silent(self):
        return self._arrived.empty()


class Wire:
    def __init__(self, run, stateless):
        self.run, self.stateless = run, stateless
        self.client, self.server = End(), End()
        self.relay = Relay(self._connect, run, self.client.send)

    def _connect(self, receive, lost):
        self._receive, self.lose_server = receive, lost
        return self.server

    def send_line(self, line):
        try:
            self.relay.from_client(read_client(line), self.run, self.client.send)
        except ProtocolError as problem:
            self.client.send(problem.reply())

    def send(self, message):
        if self.stateless and "method" in message and "id" in message:
            meta = STATELESS | message["params"].get("_meta", {})
            message = message | {"params": message["params"] | {"_meta": meta}}
        self.send_line(json.dumps(message).encode())

    def cancel(self, id):
        params = {"requestId": id}
        self.send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params})

    def server_says(self, **message):
        self._receive(json.loads(json.dumps({"jsonrpc": "2.0", **message})))

    def forwarded(self, message):
        """The request as the server gets it."""
        self.send(message)
        assert self.client.silent, self.client.next()
        return self.server.next()

    def served(self, message, result):
        """The result that the client gets when the server gives this one."""
        self.server_says(id=self.forwarded(message)["id"], result=result)
        return self.client.next()["result"]

    def stopped(self, message):
        """The reply to a request that the server must not see."""
        self.send(message)
        assert self.server.silent, self.server.next()
        return self.client.next()
