"""A shop's policy, and a ticket service to look things up in."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from sayso import PolicyError
from sayso.audit.explain import explain

SHOP = """\
version: 1
mode: auto
model: |
  model
    schema 1.1
  type user
  type customer
    relations
      define manager: [user]
  type hold
    relations
      define barred: [user]
  type ticket
    relations
      define customer: [customer]
      define hold: [hold]
      define watcher: [user]
      define viewer: (watcher or manager from customer) but not barred from hold
  type repo
    relations
      define reader: [user]
roles:
  staff: {members: ["user:*"], permissions: ["shop:use"]}
agents:
  assistant: {scope: ["shop:use"], lifetime: 7d}
  helper: {scope: ["shop:use"], lifetime: 7d}
operations:
  refund:
    permission: "shop:use"
    risk: write
    target: {from: customer, type: customer, relation: manager}
  ticket.read:
    tools: [read_ticket]
    permission: "shop:use"
    risk: read
    target: {from: id, type: ticket, relation: viewer}
  ticket.search:
    permission: "shop:use"
    risk: read
    target: none
    results: {items: hits, id: id, type: ticket, relation: viewer}
  issue.read:
    permission: "shop:use"
    risk: read
    target: {from: "{owner}/{repo}", type: repo, relation: reader}
"""
SHOP_ROWS = (
    *(f"user:dana manager customer:{number}" for number in range(1, 5)),
    "user:omar manager customer:1",
    "user:omar manager customer:9",
)


def of_customer(number):
    return [{"user": f"customer:{number}", "relation": "customer"}]


def load_error(workspace):
    with pytest.raises(PolicyError) as raised:
        workspace.gate()
    assert raised.value.line
    return str(raised.value)


def explained(record):
    return "\n".join(line for _, lines in explain(record) for line in lines)


class Tickets(ThreadingHTTPServer):
    """`answers` has, for each path, its JSON, or a function that takes the handler."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.answers = {"/relations/7": of_customer(1), "/relations/8": of_customer(9)}
        self.asked, self.over = [], threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.over.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        answer = self.server.answers.get(self.path)
        with suppress(OSError):
            if callable(answer):
                answer(self)
            else:
                self.reply(404 if answer is None else 200, json.dumps(answer))

    def reply(self, status, text="", **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
