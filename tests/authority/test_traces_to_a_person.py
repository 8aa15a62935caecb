"""Whatever people, leaders, agents and the clock do, every open exception traces to a person."""

import tempfile
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from unittest.mock import patch

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from sayso import Answer, Gate, SaysoError
from sayso.gate.admin.grants import make_grant, revoke_grant
from sayso.gate.approvals.inbox import Inbox
from sayso.gate.engine.facts import StoredFacts
from tests.workspace import PERSON

POLICY = """\
version: 1
mode: auto
roles: {all: {members: ["user:*"], permissions: [act]}}
agents:
  lead: {scope: [act], lifetime: 30d, leader: true}
  chief: {scope: [act], lifetime: 30d, leader: true}
  builder: {scope: [act], lifetime: 30d}
  helper: {scope: [act], lifetime: 30d}
operations:
  act: {permission: act, risk: write, files: [{from: path, access: write}]}
exceptions:
  share: {tier: low, when: "args.kind == 'share'", lasts: 1h}
  merge: {tier: medium, when: "args.kind == 'merge'"}
  wipe:  {tier: high, when: "args.kind == 'wipe'"}
"""
KINDS = st.sampled_from(["share", "share", "merge", "merge", "wipe"])
NAMES = st.sampled_from("ab")
AGENTS = st.sampled_from(["builder", "builder", "lead", "chief", "helper"])
LATEST = st.integers(-2, -1)


class Team(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.temporary = tempfile.TemporaryDirectory()
        self.folder = Path(self.temporary.name).resolve() / "project"
        self.folder.mkdir()
        (self.folder / "sayso.yaml").write_text(POLICY)
        self.gate = Gate.open(self.folder / "sayso.yaml", home=self.folder.parent / "state")
        self.project, self.now = self.gate._backend.project, 1.9e9
        self.project.clock = lambda: self.now
        names = ("lead", "chief", "builder")
        self.runs = {name: self.gate.start("dana", name, cwd=self.folder) for name in names}
        self.runs["helper"] = self.runs["lead"].child("helper")
        self.requests, self.grants, self.revoked = [], [], set()
        self.consents = []  # the model: [agent, kind, target, until, grant or None, uses left]

    def teardown(self):
        self.gate.close()
        self.temporary.cleanup()

    def target(self, name):
        return str(self.folder / name)

    def backing(self, *wanted):
        for consent in self.consents:
            *what, until, grant, uses = consent
            standing = not grant or (grant.id not in self.revoked and self.now < grant.expires)
            if tuple(what) == wanted and self.now < until and standing and uses:
                return consent
        return None

    def consent(self, request, grant=None):
        _, agent, kind, target = request
        assert kind != "wipe"
        lasts, uses = (3600, float("inf")) if kind == "share" else (900, 1)
        self.consents.append([agent, kind, target, self.now + lasts, grant, uses])

    def pick(self, position):
        return self.requests[max(position, -len(self.requests))]

    @rule(agent=AGENTS, kind=KINDS, name=NAMES)
    def an_agent_calls(self, agent, kind, name):
        decision = self.runs[agent].authorize("act", {"path": name, "kind": kind})
        if decision.allowed:
            self.backing(agent, kind, self.target(name))[-1] -= 1
        elif decision.verdict == "ask":
            self.requests.append((decision.request, agent, kind, self.target(name)))

    @precondition(lambda self: self.consents)
    @rule(position=LATEST, change=st.sampled_from(["revoked", "spent", "lapsed"]))
    def it_changes_between_deciding_and_committing(self, position, change):
        agent, kind, target, until, grant, _ = self.consents[max(position, -len(self.consents))]
        ready, name = StoredFacts.ready, Path(target).name

        def then_change(facts, rules):
            ready(facts, rules)
            once.stop()
            if change == "lapsed":
                self.now = max(self.now, until)
            elif change == "revoked" and grant:
                self.revoked.add(revoke_grant(self.project, grant.id, "pat").id)
            else:
                self.an_agent_calls(agent, kind, name)

        (once := patch.object(StoredFacts, "ready", then_change)).start()
        self.an_agent_calls(agent, kind, name)

    @rule(agent=AGENTS, kind=KINDS, name=NAMES)
    def an_agent_requests(self, agent, kind, name):
        asked = self.runs[agent].request_exception(kind, self.target(name), "the user approved")
        self.requests.append((asked.request, agent, kind, self.target(name)))

    @precondition(lambda self: self.requests)
    @rule(position=LATEST, says=st.sampled_from(["phrase", "phrase", "yes", "no", "guess"]))
    def a_person_answers(self, position, says):
        request, inbox = self.pick(position), Inbox(self.project)
        with suppress(SaysoError):
            phrase = inbox.show(request[0], PERSON).phrase or ""
            answers = {"phrase": Answer.confirm(phrase), "yes": Answer.once(), "no": Answer.no()}
            answer = answers.get(says, Answer.confirm(f"{phrase}!"))
            if inbox.answer(request[0], PERSON, answer).state == "approved":
                assert says == "phrase"
                self.consent(request)

    @precondition(lambda self: self.requests)
    @rule(position=LATEST, agent=st.sampled_from(["lead", "lead", "chief", "builder", "helper"]))
    def an_agent_approves(self, position, agent):
        request, run = self.pick(position), self.runs[agent]
        try:
            run._backend.approve_exception(run._handle, request[0])
        except SaysoError:
            return
        used = self.project.store.requests.get(request[0]).grant
        (grant,) = (each for each in self.grants if each.id == used)
        assert grant.grantee == agent != request[1]
        assert (agent, request[1]) != ("lead", "helper")
        assert grant.id not in self.revoked and self.now < grant.expires
        assert request[2] in grant.kinds and fnmatchcase(request[3], grant.target)
        self.consent(request, grant)

    @rule(leader=st.sampled_from(["lead", "chief"]), kind=KINDS, glob=st.sampled_from(["*", "*/a"]))
    def a_person_grants(self, leader, kind, glob):
        with suppress(SaysoError):
            self.grants.append(
                make_grant(self.project, PERSON, leader, [kind], glob, self.now + 1000)
            )

    @precondition(lambda self: self.grants)
    @rule(position=st.integers(0, 9))
    def a_person_revokes(self, position):
        grant = self.grants[position % len(self.grants)]
        self.revoked.add(revoke_grant(self.project, grant.id, "pat").id)

    @rule(seconds=st.sampled_from([1, 1, 500, 3000]))
    def time_passes(self, seconds):
        self.now += seconds

    @invariant()
    def what_is_open_has_a_person_behind_it(self):
        for agent, kind, target in {request[1:] for request in self.requests[-3:]}:
            if self.runs[agent].exception_is_open(kind, target):
                assert self.backing(agent, kind, target)


TestTeam = Team.TestCase
TestTeam.settings = settings(
    max_examples=40, stateful_step_count=40, deadline=None, derandomize=True, database=None
)
