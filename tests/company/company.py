"""A company whose projects are published into one store, with staff who sign on."""

from sayso.approval.requests import Person
from sayso.gate.admin import policies
from sayso.gate.admin.keys import make_key
from sayso.gate.admin.relationships import checked, store_rows
from sayso.gate.home import Home
from sayso.policy.loading import PolicyText
from sayso.relations.relationship import Relationship
from sayso.store.store import Store
from tests.workspace import HR_POLICY, HR_RELATIONSHIPS, PERSON

READ = "evaluation.read", {"employeeId": 100, "period": "2026-H1"}
WRITE = "evaluation.write", {"employeeId": 100, "score": 4}
FROZEN = "  - {operations: [evaluation.read], reason: frozen for the audit}\n"


def policy_of(name, *, frozen=False):
    """Its administrators are the heads of org:platform-NAME, and its auditor is auditor-NAME."""
    staff = f'admins: ["org:platform-{name}#head"]\nauditors: ["user:auditor-{name}"]\n'
    text = HR_POLICY.replace("version: 1\n", f"version: 1\nproject: {name}\n{staff}")
    return text.replace("deny:\n", f"deny:\n{FROZEN}") if frozen else text


def text_of(name, **options):
    return PolicyText(f"/build/{name}/sayso.yaml", policy_of(name, **options))


def admin_of(name):
    return Person(f"admin-{name}", "web")


def auditor_of(name):
    return Person(f"auditor-{name}", "web")


class Company:
    def __init__(self, *names, home=None, url=None):
        self.home = Home(Store.open(home, url))
        for name in names:
            self.add(name)

    def __getitem__(self, name):
        return self.home.published(name)

    def add(self, name):
        policies.publish(self.home.to_publish(name, "sayso.yaml"), PERSON, text_of(name))
        rows = [*HR_RELATIONSHIPS, f"user:admin-{name} head org:platform-{name}"]
        parsed = [(0, Relationship(*row.split())) for row in rows]
        store_rows(self[name], checked(self[name], parsed), "manual", "test")

    def key(self, project, name="app", **limits):
        return make_key(self[project], name, PERSON, **limits)[1]

    def records(self, name, event=None):
        return [r for r in self.home.store.records.scan(name) if event in (None, r["event"])]
