"""A server of two published projects. In `hr`, dana administers and hana audits, by their groups
at the provider. sam administers `shop`."""

from contextlib import contextmanager

from sayso.gate.admin import policies
from sayso.gate.admin.keys import make_key
from sayso.gate.admin.relationships import checked, store_rows
from sayso.gate.home import Home
from sayso.policy.loading import PolicyText
from sayso.relations.relationship import Relationship
from sayso.server.web.site import key_of
from sayso.store.store import Store
from tests.postgres import shared_server
from tests.web.team import POLICY, Team, team_server
from tests.workspace import PERSON

OPERATIONS = """\
operations:
  salary.note: {permission: "hr:use", risk: write, target: none}
  salary.set:
    permission: "hr:use"
    risk: write
    target: none
    approvers: {role: finance, count: 2}
"""
FINANCE = 'roles:\n  finance: {members: ["user:pat", "user:lee"], permissions: ["hr:use"]}\n'
OVERSEERS = {
    "hr": 'admins: ["group:eng#member"]\nauditors: ["group:hr#member"]\n',
    "shop": 'admins: ["user:sam"]\n',
}
ROWS = (
    "user:joon head org:web",
    "org:web org employee:100",
    "org:web org employee:200",
    "user:mina account employee:100",
)


def publish(home, name, addition=""):
    text = POLICY.replace("operations:\n", OPERATIONS).replace("roles:\n", FINANCE)
    text = text.replace("agents:\n", 'agents:\n  claude: {scope: ["hr:use"]}\n')
    text = f"project: {name}\n{text}{OVERSEERS[name]}{addition}"
    file = f"/{name}/sayso.yaml"
    policies.publish(home.to_publish(name, file), PERSON, PolicyText(file, text))


@contextmanager
def company_server(folder, provider):
    env = {"SAYSO_DATABASE_URL": shared_server().new_database()}
    home = Home(Store.open(folder / "state", env["SAYSO_DATABASE_URL"]))
    for name in OVERSEERS:
        publish(home, name)
    hr, rows = home.published("hr"), [(0, Relationship(*row.split())) for row in ROWS]
    store_rows(hr, checked(hr, rows), "manual", "test")
    home.close()
    with team_server(folder, provider.env | env, "--published") as server:
        yield server


class Company(Team):
    def __init__(self, server):
        super().__init__(server)
        self.home = Home(self.store)

    def publish(self, name, addition):
        publish(self.home, name, addition)

    def gate_of(self, project, wait=0):
        name = self.name(f"app{len(self._clients)}")
        key = make_key(self.home.published(project), name, PERSON)[1]
        self._clients.append(self.server.gate(key, wait))
        return self._clients[-1]

    def call_in(self, project, user, tool, args, agent="assistant"):
        return self.gate_of(project).start(user, agent).authorize(tool, args)

    def done_by(self, project, event, person):
        found = self.store.records.scan(project)
        return [each for each in found if (each["event"], each.get("by")) == (event, person)]

    def address(self, project, tab):
        return f"/projects/{key_of(project)}/{tab}".removesuffix("/")
