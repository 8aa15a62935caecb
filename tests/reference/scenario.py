"""Puts the real gate and the reference through the same random day."""

import json
import os
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from random import Random

from sayso.approval.approver import Answer
from sayso.base.errors import RefusedError
from sayso.base.terms import Mode
from sayso.core.call import Call
from sayso.gate.admin.mode import set_mode
from sayso.gate.admin.relationships import checked, remove_rows, store_rows
from sayso.gate.approvals.inbox import Inbox
from sayso.gate.backend import RunSpec
from sayso.gate.engine.engine import Engine
from sayso.gate.project import Project
from sayso.relations.relationship import Relationship
from tests.reference.answers import Reference, key_of
from tests.reference.decision import MODES, Run, World
from tests.reference.random_graphs import CONTEXTS, USERS, random_model, random_rows
from tests.reference.random_policies import (
    AGENTS,
    PERMISSIONS,
    random_call,
    random_policy,
    random_rules,
)
from tests.workspace import PERSON

MORNING = 1_800_000_000.0


class Service:
    """Answers lookups from the reference's rows. The store gets other rows for those objects."""

    def __init__(self, world):
        self.world = world
        self.functions = {t: partial(self.rows, t) for t in world.policy.get("lookups", ())}
        self.is_down = self.failed = False

    def rows(self, type, id):
        if self.is_down:
            self.failed = True
            raise ConnectionError
        return [row._asdict() for row in self.world.rows if row.object == f"{type}:{id}"]

    def has(self, row):
        return row.object.partition(":")[0] in self.functions


class Scenario:
    def __init__(self, seed, folder):
        rng = self.rng = Random(seed)
        model = random_model(rng, operators=("or", "or", "or", "or", "and", "but not"))
        # Few calls, so that each is tried again after whatever has happened meanwhile.
        self.calls = [random_call(rng) for _ in range(8)]
        rules = random_rules(rng, self.calls, MORNING)
        self.world = World(random_policy(rng, model), model, [], rules, MORNING)
        self.reference = Reference(self.world)
        self.project = _real_project(self.world, folder)
        self.service = Service(self.world)
        self.project.lookup_functions = self.service.functions
        self.engine = Engine(self.project)
        self.runs = []
        self.last = None
        self.log = [f"seed {seed}"]
        self.outcomes = []

    def play(self, steps):
        weights = {
            self.call: 30,
            self.wait: 4,
            self.start_run: 2,
            self.end_run: 0.5,
            self.change_rows: 2,
            self.change_mode: 1,
        }
        try:
            self.add_rows(24)
            for step in self.rng.choices(list(weights), list(weights.values()), k=steps):
                while not self.runs:
                    self.start_run()
                step()
        finally:
            self.engine.close()
        return self.outcomes

    def call(self):
        rng = self.rng
        if self.last is None or rng.random() < 0.6:
            self.last = rng.choice(self.runs[-3:]), rng.choice(self.calls)
        (run, handle), call = self.last
        modes = {name: Mode(rng.choice(MODES)) for name in ("mode", "host_mode")}
        modes = {name: mode for name, mode in modes.items() if rng.random() < 0.2}
        dry_run = rng.random() < 0.3
        decide = self.engine.check if dry_run else self.engine.authorize
        self.service.is_down, self.service.failed = rng.random() < 0.05, False
        decision = decide(handle, Call(call["tool"], call["args"], self.project.folder, **modes))
        if self.service.failed:
            assert decision.verdict == "deny", "\n".join([*self.log, repr(decision)])
            self.outcomes.append(("deny", "a lookup failed"))
            return
        if decision.allowed and any(check["step"] == "lookup" for check in decision.checks):
            self.outcomes.append(("allow", "a lookup answered"))
        expected = self.reference.decide(run, call | modes, dry_run)
        self.log.append(f"{run.user} {run.agent} {call | modes} {dry_run=}: {expected}")
        assert _outcome(decision) == expected, "\n".join([*self.log, repr(decision)])
        self.outcomes.append(expected)
        if decision.reason == "run_ended":  # or most of the day would be spent on it
            self.runs = [each for each in self.runs if each[0] is not run]
            self.last = None
        if decision.verdict == "ask" and not dry_run and rng.random() < 0.7:
            self.answer(run, call, decision.request)

    def answer(self, run, call, request):
        inbox, asked = Inbox(self.project), self.reference.requests[key_of(run, call)].question
        shown = inbox.show(request, PERSON)
        assert (shown.tier, shown.rememberable) == (asked.tier, bool(asked.rules)), self.log
        choice = self.rng.choice(["once", "once", "no", "always" if asked.rules else "once"])
        typed = Answer.confirm(shown.phrase) if shown.phrase and choice != "no" else Answer(choice)
        inbox.answer(request, PERSON, typed)
        self.reference.answer(run, call, choice)
        self.log.append(f"answered {choice}")

    def wait(self):
        self.world.now += self.rng.choice([300, 600, 900])
        self.log.append(f"it is {self.world.now - MORNING} s later than at first")

    def start_run(self):
        rng, world = self.rng, self.world
        parent, above = rng.choice(self.runs) if self.runs and rng.random() < 0.6 else (None, None)
        agent, lifetime = rng.choice(AGENTS), rng.choice([None, None, 1800, 90_000])
        scope = rng.sample([*PERMISSIONS, "p:*", "*"], 2) if rng.random() < 0.3 else None
        user = parent.user if parent else rng.choice(USERS)
        context = parent.context if parent else rng.choice(CONTEXTS)
        longest = int(world.policy["agents"][agent]["lifetime"].removesuffix("h")) * 3600
        run = Run(
            user, agent, scope, context, world.now + min(lifetime or longest, longest), parent
        )
        start = RunSpec(
            user=user,
            agent=agent,
            scope=scope and tuple(scope),
            lifetime=lifetime,
            context={} if parent else context,
            cwd=self.project.folder,
        )
        # A run that is refused makes no calls, so there is nothing to compare.
        with suppress(RefusedError):
            self.runs.append((run, self.engine.start(start, above)))
            self.log.append(f"started {run}")

    def end_run(self):
        run, handle = self.rng.choice(self.runs)
        run.ended = True
        self.engine.end(handle)
        self.log.append(f"ended {run}")

    def add_rows(self, count):
        rows = random_rows(self.rng, self.world.model, count)
        self.world.rows = list({row[:3]: row for row in self.world.rows + rows}.values())
        misleading = filter(self.service.has, random_rows(self.rng, self.world.model, count))
        rows = [*(row for row in rows if not self.service.has(row)), *misleading]
        numbered = [(0, Relationship(*row)) for row in rows]
        store_rows(self.project, checked(self.project, numbered), "manual", "test")

    def change_rows(self):
        gone = self.rng.sample(self.world.rows, len(self.world.rows) // 4)
        self.world.rows = [row for row in self.world.rows if row not in gone]
        remove_rows(self.project, [Relationship(*row) for row in gone], "test")
        self.add_rows(6)
        self.log.append("changed the relationships")

    def change_mode(self):
        within_cap = MODES[: MODES.index(self.world.policy["max_mode"]) + 1]
        mode = self.world.mode = self.rng.choice([None, *within_cap])
        set_mode(self.project, PERSON, mode and Mode(mode))
        self.log.append(f"a person set the mode {mode}")


def _outcome(decision):
    if decision.verdict == "ask":
        return decision.verdict, decision.reason, decision.tier, decision.rememberable
    return decision.verdict, decision.reason, *filter(None, [decision.approval])


def _real_project(world, folder):
    root, home = folder / "project", folder / "state"
    for each in (root / "docs", home, folder / "outside"):
        each.mkdir(mode=0o700, parents=True)
    (root / ".env").write_text("A=1\n")  # making a new one would be a plain write
    (root / "link").symlink_to("../outside")
    (root / "sayso.yaml").write_text(json.dumps(world.policy))
    rules = [_written(rule, root) for rule in world.rules]
    (home / "approval-rules.json").write_text(json.dumps({"version": 1, "rules": rules}))
    project = Project.open(root / "sayso.yaml", home)
    project.clock = lambda: world.now
    return project


def _written(rule, root):
    written = {"project": str(root)} | rule
    if rule["operation"].startswith("filesystem."):
        written["match"] = os.path.normpath(root / rule["match"])
    if "expires" in rule:
        written["expires"] = datetime.fromtimestamp(rule["expires"], UTC).isoformat()
    return written
