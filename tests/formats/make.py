"""`python -m tests.formats.make NAME` keeps today's formats in a new folder beside this file.

Run it when a format gains a version. A folder that was released never changes.
"""

import gzip
import json
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from sayso import Gate
from sayso.approval.approver import Answer
from sayso.audit.chain import export_line
from sayso.base.terms import Mode
from sayso.core.charges import Charge
from sayso.gate.admin import grants, keys, policies, relationships, retention, trust
from sayso.gate.admin.mode import set_mode
from sayso.gate.approvals.inbox import Inbox
from sayso.gate.engine.engine import Engine
from sayso.gate.project import Project
from sayso.policy.loading import PolicyText
from sayso.relations.relationship import Relationship
from sayso.store import schema
from sayso.store.migration import migrate
from sayso.store.people import Passkey, People, Ticket
from sayso.store.store import Store
from tests.postgres import Postgres, programs
from tests.store.support import OLD_READ, READ, WRITE, count
from tests.workspace import HR_POLICY, HR_RELATIONSHIPS, PERSON

NOW = 1_790_000_000.0
FOLDER = "/srv/hr"  # only a name: nothing is read or written there
OTHER_WRITE = WRITE[0], WRITE[1] | {"score": 5, "comment": "잘했어요"}
LIMITED_POLICY = f"""project: limited
{HR_POLICY}
limits:
  reads: {{operations: [evaluation.read], per: user, window: 1d, max: 2}}
  people: {{operations: [evaluation.read], per: user, window: 1d, distinct: targets, max: 5}}
"""


class FixedPolicy:
    def __init__(self, policy):
        self._policy = policy

    def current(self):
        return self._policy

    def stands(self, policy):
        return policy is self._policy


def project_on(store, policy, name="hr"):
    text = PolicyText(f"{FOLDER}/sayso.yaml", policy)
    project = Project(store, name, text.path, FixedPolicy(text.compile()))
    project.clock = lambda: NOW
    return project


def fill(store, policy):
    """Returns the secrets, which open nothing but these files."""
    project = project_on(store, policy)
    inbox, people = Inbox(project), People(store.database)

    def answer(request, reply=None):
        phrase = inbox.show(request, PERSON).phrase
        inbox.answer(request, PERSON, reply or Answer.confirm(phrase))

    with store.write():  # pruned below: the record then ends a block, and still is short
        for _ in range(250):
            store.records.append("hr", "note", NOW - 86400, {})
    trust.accept(project, PolicyText(project.policy_file, policy), PERSON)
    rows = [Relationship(*row.split()) for row in HR_RELATIONSHIPS]
    relationships.store_rows(project, rows, "manual", PERSON.name)
    set_mode(project, PERSON, Mode.ASK)
    grants.make_grant(project, PERSON, "lead", ["same-branch"], "*", NOW + 600)

    gate = Gate(Engine(project), wait=0)
    run = gate.start("dana", "assistant", context={"region": "kr"}, cwd=FOLDER)
    run.child().end()
    run.finish(run.authorize(*READ))
    run.authorize("unmapped", {})
    answer(run.authorize(*WRITE).request, Answer.always())
    assert [run.authorize(*WRITE).approval for _ in range(2)][-1] == "RULE_APPROVED"
    answer(run.authorize(*OLD_READ).request)
    answer(run.request_exception("same-branch", "feature").request)
    secrets = {"run": run.token, "open": run.authorize(*OTHER_WRITE).request}

    secrets["key"] = keys.make_key(project, "app", PERSON, users=("dana",))[1]
    secrets["session"] = people.issue("session", Ticket("dana", NOW + 600), NOW)
    retention.prune(project, NOW - 1, PERSON)
    with store.write():
        people.save_passkey(Passkey("aWQ", "dana", "a2V5", 3, NOW))
        store.requests.listen("inbox", "dana", NOW + 6)
        store.activity.write_branch("hr", "feature", run._handle.run)
        store.activity.make_file("hr", f"{FOLDER}/scratch.py", run.id, "", "digest")
    fill_limited(store)
    empty = [table for table in schema.TABLES if not count(store, table)]
    assert not empty, empty
    return secrets


def fill_limited(store):
    """A second project, with a published policy and a limit that has room for one more call."""
    project = project_on(store, LIMITED_POLICY, "limited")
    project.policy_source = policies.PUBLISHED
    policies.publish(project, PERSON, PolicyText(project.policy_file, LIMITED_POLICY))
    rows = [Relationship(*row.split()) for row in HR_RELATIONSHIPS]
    relationships.store_rows(project, rows, "manual", PERSON.name)
    run = Gate(Engine(project), wait=0).start("dana", "assistant", cwd=FOLDER)
    assert run.authorize(*READ).allowed
    held = Charge("another counter", 1, (), 60.0, run.id, run.expires)
    with store.write("limited"):
        store.limits.hold("limited", [held], "1-000000", "req-0", NOW)


def dump(store):
    with Postgres(synced=False) as server:
        url = server.new_database()
        with closing(Store.open(url=url)) as target:
            migrate(store, target, retire=False)
        command = [programs() / "pg_dump", "--inserts", "--no-owner", "--no-privileges", url]
        text = subprocess.run(command, check=True, capture_output=True).stdout
    # Without psql's own commands, any client can load it.
    return b"\n".join(line for line in text.split(b"\n") if not line.startswith(b"\\"))


def main(name):
    kept = Path(__file__).parent / name
    kept.mkdir()
    policy = f"project: hr\n{HR_POLICY}"
    with tempfile.TemporaryDirectory() as home:
        with closing(Store.open(home)) as store:
            secrets = fill(store, policy)
            lines = (export_line(*each) for each in store.records.stored("hr"))
            files = {
                "sayso.yaml": policy,
                "approval-rules.json": store.rules.storage.read(),
                "audit.jsonl": "\n".join(lines) + "\n",
                "checkpoint.txt": f"{store.records.head('hr')}\n",
                "secrets.json": json.dumps(secrets, indent=2) + "\n",
            }
            packed = {"postgres.sql.gz": dump(store)}
        packed["sayso.db.gz"] = Path(home, "sayso.db").read_bytes()
    for file, text in files.items():
        (kept / file).write_text(text, encoding="utf-8")
    for file, data in packed.items():
        (kept / file).write_bytes(gzip.compress(data, mtime=0))


if __name__ == "__main__":
    main(sys.argv[1])
