"""A project folder, and the ways in which a user acts on it."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pexpect

from sayso import Gate
from sayso.approval.approver import Answer
from sayso.approval.requests import Person
from sayso.gate.admin.relationships import checked, store_rows
from sayso.gate.approvals.inbox import Inbox
from sayso.gate.approvals.waiting import WaitingList
from sayso.gate.home import Home
from sayso.gate.project import Project
from sayso.relations.relationship import Relationship
from tests.forked import run_forked

SAYSO = [sys.executable, "-m", "sayso"]
_READ_AT_START = ("PYTHON", "LANG", "LC_")
PERSON = Person("pat", "terminal")

CODING_POLICY = """\
version: 1
extends: coding
unmapped: ask
agents:
  lead: {scope: ["shell:execute", "files:read", "files:write"], lifetime: 8h, leader: true}
"""

HR_POLICY = """\
version: 1
mode: ask
model: |
  model
    schema 1.1
  type user
  type org
    relations
      define parent: [org]
      define head: [user]
      define manager: head or manager from parent
  type employee
    relations
      define account: [user]
      define org: [org]
      define boss: manager from org
      define evaluation_viewer: account or manager from org
roles:
  staff:  {members: ["user:*"], permissions: ["evaluation:read"]}
  people:
    members: ["user:dana", "org:hr#manager"]
    permissions: ["evaluation:write", "files:write"]
agents:
  assistant: {scope: ["evaluation:read", "evaluation:write", "files:write"], lifetime: 30m}
  lead:      {scope: ["evaluation:read"], lifetime: 8h, leader: true}
vars:
  open_periods: [2025-H2, 2026-H1, 2026-H2]
conditions:
  allowed_evaluation_period: args.period in vars.open_periods
operations:
  evaluation.read:
    tools: [read_evaluation]
    permission: "evaluation:read"
    risk: read
    input:
      type: object
      required: [employeeId, period]
      properties: {employeeId: {type: integer}, period: {type: string}}
    target: {from: employeeId, type: employee, relation: evaluation_viewer}
    when: [allowed_evaluation_period]
  evaluation.compare:
    permission: "evaluation:read"
    risk: read
    target: {from: "items[].id", type: employee, relation: evaluation_viewer}
  evaluation.write:
    tools: [write_evaluation]
    permission: "evaluation:write"
    risk: write
    target: {from: employeeId, type: employee, relation: evaluation_viewer}
    redact: [comment]
  evaluation.search:
    permission: "evaluation:read"
    risk: read
    target: none
    results: {items: hits, id: employeeId, type: employee, relation: evaluation_viewer}
  file.move:
    tools: [move_file]
    permission: "files:write"
    files: [{from: source, access: delete}, {from: destination, access: write}]
deny:
  - operations: [evaluation.read]
    when: "has(context.region) && context.region == 'offshore'"
    reason: onshore only
exceptions:
  same-branch: {tier: low}
  old-period: {tier: medium, operations: [evaluation.read], when: "args.period < '2026'"}
"""

HR_RELATIONSHIPS = (
    "user:dana head org:eng",
    "org:eng parent org:web",
    "org:web org employee:100",
    "user:mina account employee:100",
    "org:sales org employee:200",
    "user:joon account employee:200",
    "user:hana head org:hr",
)


class Workspace:
    def __init__(self, folder: Path, home: Path):
        self.folder = folder
        self.home = home
        self.policy = folder / "sayso.yaml"
        self.rules_file = home / "approval-rules.json"

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def extend_policy(self, text):
        self.write("sayso.yaml", self.policy.read_text() + text)

    def edit_policy(self, old, new):
        assert old in self.policy.read_text()
        self.write("sayso.yaml", self.policy.read_text().replace(old, new))

    def git(self, *arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        subprocess.run(
            ["git", *identity, *arguments], cwd=self.folder, check=True, capture_output=True
        )

    def gate(self, **options):
        return Gate.open(self.policy, **options)

    def run(self, user="dana", agent="assistant", **options):
        return self.gate(**options).start(user=user, agent=agent)

    def project(self):
        return Project.open(self.policy)

    def relate(self, *rows):
        project = self.project()
        parsed = [(0, Relationship(*row.split())) for row in rows]
        store_rows(project, checked(project, parsed), "manual", "test")

    def remember(self, *matches, operation="shell.execute", **narrowing):
        """Writes the rule file as a person would, by hand."""
        where = {"operation": operation, "project": str(self.folder), **narrowing}
        self.home.mkdir(exist_ok=True)
        rules = [{"match": match, **where} for match in matches]
        self.rules_file.write_text(json.dumps({"version": 1, "rules": rules}))

    def approve(self, request, answer=None, person=PERSON):
        """Answers as a person would, typing the phrase if there is one."""
        inbox = Inbox(self.project())
        phrase = inbox.show(request, person).phrase
        if answer is None:
            answer = Answer.confirm(phrase) if phrase else Answer.once()
        return inbox.answer(request, person, answer)

    def waiting(self):
        return WaitingList(Home.of(self.project())).answerable(PERSON)

    def records(self, event=None):
        project = self.project()
        found = project.store.records.scan(project.name)
        return [record for record in found if event in (None, record["event"])]

    def sayso(self, *arguments, input=None, env=None, cwd=None):
        """The command with no terminal, as a script or an agent runs it."""
        arguments, env, cwd = [*map(str, arguments)], env or {}, cwd or self.folder
        if not any(name.startswith(_READ_AT_START) for name in env):
            return run_forked(arguments, input or "", os.environ | env, cwd)
        options = {"input": input or "", "capture_output": True, "text": True, "timeout": 120}
        return subprocess.run([*SAYSO, *arguments], env=os.environ | env, cwd=cwd, **options)

    def json(self, *arguments, **options):
        return json.loads(self.sayso(*arguments, "--json", **options).stdout)

    def terminal(self, *arguments, env=None):
        """The command in a real pseudo-terminal, as a person runs it."""
        return self.spawn(*SAYSO, *arguments, env=env)

    def spawn(self, program, *arguments, env=None):
        return pexpect.spawn(
            str(program),
            [*map(str, arguments)],
            cwd=self.folder,
            env=os.environ | {"NO_COLOR": "1", "TERM": "dumb"} | (env or {}),
            encoding="utf-8",
            timeout=60,
            dimensions=(50, 200),
            # A suite that was started in the background would pass on its deafness to Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def as_person(self, *arguments, env=None):
        """The exit code and the output of a command that asks nothing."""
        return finish(self.terminal(*arguments, env=env))


def finish(terminal):
    terminal.expect(pexpect.EOF)
    terminal.close()
    return terminal.exitstatus, terminal.before


def shell(command):
    """The tool and the arguments of a shell call."""
    return "shell.execute", {"command": command}


def write_file(path, content="text\n"):
    return "filesystem.write", {"path": str(path), "content": content}
