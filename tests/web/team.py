"""The people and agents around one server."""

import os
import re
import secrets
import time
from contextlib import contextmanager
from pathlib import Path

from sayso.store.people import People, Ticket
from tests.server.serving import plain_client, serving
from tests.workspace import Workspace

POLICY = Path(__file__).with_name("sayso.yaml").read_text()


@contextmanager
def team_server(folder, env, *options):
    workspace = Workspace(folder / "project", folder / "state")
    workspace.write("sayso.yaml", POLICY)
    workspace.git("init", "--quiet", "--initial-branch", "feature")
    # It starts before `home` has cleared the environment for a test.
    unset = {name: "" for name in os.environ if name.startswith("SAYSO_") and name != "SAYSO_HOME"}
    with serving(workspace, *options, env=unset | env) as server:
        yield server


class Team:
    def __init__(self, server):
        self.server = server
        self.workspace = server.workspace
        self.store = self.workspace.project().store
        self.people = People(self.store.database)
        self.gate = self.workspace.gate(wait=0)
        self._suffix = secrets.token_hex(3)
        self._clients = []

    def name(self, first):
        """A name that no other test uses."""
        return f"{first}-{self._suffix}"

    def shell(self, user, command, agent="claude"):
        """Only decided: nothing runs the command."""
        return self.call(user, "shell.execute", {"command": command}, agent)

    def call(self, user, tool, args, agent="assistant"):
        return self.gate.start(user, agent).authorize(tool, args)

    def state_of(self, decision):
        return self.store.requests.get(decision.request).state

    def records(self, event, user):
        return [record for record in self.workspace.records(event) if record.get("user") == user]

    def employ(self, user, boss):
        """Returns the employee's id. The boss heads the org above theirs."""
        top, unit, employee = f"org:eng-{boss}", f"org:web-{boss}", secrets.randbelow(10**9)
        self.workspace.relate(
            f"user:{boss} head {top}",
            f"{top} parent {unit}",
            f"{unit} org employee:{employee}",
            f"user:{user} account employee:{employee}",
        )
        return employee

    def approve_as_leader(self, user, request):
        token = self.workspace.as_person("run", "start", "--user", user, "--agent", "lead")[1]
        leader = re.search(r"sayso_\S+", token)[0]
        self.workspace.sayso("exception", "approve", request, "--run", leader)

    def link(self, name, lifetime=600):
        """What `sayso enrol` prints, without the cost of a process."""
        now = time.time()
        token = self.people.issue("link", Ticket(name, now + lifetime, {"by": "pat"}), now)
        return f"{self.server.url}/enrol#{token}"

    def session(self, name):
        now = time.time()
        ticket = Ticket(name, now + 600, {"origin": self.server.url})
        return self.people.issue("session", ticket, now)

    def client(self, name=None):
        """Plain HTTP, as from one of our own pages; with a name, in a session of that person's."""
        url = self.server.url
        headers = {"Origin": url, "Host": url.removeprefix("http://")}
        if name:
            headers["Cookie"] = f"{self.session_cookie}={self.session(name)}"
        self._clients.append(plain_client(self.server.address, headers=headers))
        return self._clients[-1]

    @property
    def session_cookie(self):
        return f"sayso-session-{self.server.port}"

    def close(self):
        for client in self._clients:
            client.close()
        self.gate.close()
        self.store.close()
