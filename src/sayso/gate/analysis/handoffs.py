"""Re-examines a handoff: each next step against the gate, and each claim against the record."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from sayso.audit.redaction import Redactor
from sayso.base.errors import InputError, RefusedError
from sayso.base.terms import Reason, Risk, Tier, Verdict
from sayso.base.text import shortened
from sayso.core.call import RunState
from sayso.core.decision import Decision
from sayso.gate.backend import RunHandle
from sayso.gate.engine.engine import Engine
from sayso.gate.engine.runs import fresh
from sayso.gate.library.adapters import RunAdapter
from sayso.gate.library.run import Run
from sayso.gate.project import Project
from sayso.handoff.claims import claims_in, says_open
from sayso.handoff.commands import commands_in
from sayso.handoff.prose import Found
from sayso.handoff.sections import OTHER, Item, items_of
from sayso.handoff.support import EVENTS, event_text, support_for
from sayso.shell.catalogue.lookup import Catalogue
from sayso.store.records import Filter

MAX_HANDOFF_BYTES = 1_000_000
MAX_LINE = 10_000
MAX_COMMANDS = 2_000


class Step(Struct, frozen=True):
    line: int
    command: str
    verdict: Verdict
    reason: Reason
    risk: Risk | None
    tier: Tier | None
    exceptions: list[str]


class CheckedClaim(Struct, frozen=True):
    line: int
    text: str
    supported: bool
    record: str | None


class Review(Struct, frozen=True):
    ok: bool
    commands: list[Step]
    claims: list[CheckedClaim]


def review_handoff(project: Project, run: Run, text: str, file: str) -> Review:
    items = _items(text, file)
    steps = list(_steps(project.policy().catalogue, run, items, file))
    return _reviewed(Engine(project), RunAdapter(run).handle, items, steps, file, None)


def next_steps(run: Run, text: str, file: str) -> list[Step]:
    """The half of a review that needs the caller's machine. A server does the other."""
    return list(_steps(None, run, _items(text, file), file))


def review_for_caller(
    engine: Engine, handle: RunHandle, text: str, file: str, steps: list[Step]
) -> Review:
    """Other users' requests bear nothing out, or an agent could find out about them."""
    user = _live_user(engine.project, handle)
    return _reviewed(engine, handle, _items(text, file), steps, file, user)


def events_for_caller(
    project: Project, handle: RunHandle, since: float | None
) -> list[dict[str, Any]]:
    return true_events(project, _live_user(project, handle), since)


def _live_user(project: Project, handle: RunHandle) -> str:
    if not (run := fresh(project, handle)).live(project.clock()):
        raise RefusedError("the run is over")
    return run.user


def _items(text: str, file: str) -> list[Item]:
    items = items_of(text)
    if long := next((i for i in items if max(map(len, i.text.split("\n"))) > MAX_LINE), None):
        raise InputError(f"a line has more than {MAX_LINE:,} characters", file=file, line=long.line)
    return items


def _reviewed(
    engine: Engine,
    handle: RunHandle,
    items: list[Item],
    steps: list[Step],
    file: str,
    user: str | None,
) -> Review:
    project = engine.project
    records = list(_records_of(project, user, Filter(events=[*EVENTS, "request_answered"])))
    now = project.clock()
    live = {grant.id for grant in project.store.grants.all(project.name) if grant.live(now)}
    claims = []
    for claim in claims_in(items, list(project.policy().exceptions)):
        record = support_for(claim, records, live)
        lapsed = record and says_open(claim) and not _is_open(engine, handle, record)
        proof = record["id"] if record and not lapsed else None
        claims.append(CheckedClaim(claim.line, claim.text, proof is not None, proof))
    review = Review(
        all(step.verdict is Verdict.ALLOW for step in steps) and all(c.supported for c in claims),
        steps,
        claims,
    )
    if not review.ok:
        _record(project, handle.run, review, file)
    return review


def true_events(project: Project, user: str | None, since: float | None) -> list[dict[str, Any]]:
    mine = _records_of(project, user, Filter(events=list(EVENTS), since=since))
    return [{"id": r["id"], "event": r["event"], "text": event_text(r)} for r in mine]


def _records_of(project: Project, user: str | None, wanted: Filter) -> Iterator[dict[str, Any]]:
    found = project.store.records.scan(project.name, wanted)
    # Grants and the mode hold for the whole project; requests are each user's own.
    return (r for r in found if user in (None, r.get("user")) or "request" not in r)


def _is_open(engine: Engine, handle: RunHandle, record: dict[str, Any]) -> bool:
    kind, target = record.get("type"), record.get("target")
    if not (target and kind in engine.project.policy().exceptions):
        return False
    return engine.exception_is_open(handle, str(kind), target, record["requested_by"])


def _steps(taught: Catalogue | None, run: Run, items: list[Item], file: str) -> Iterator[Step]:
    catalogue = taught or Catalogue()

    def is_program(word: str) -> bool:
        return word.islower() and (catalogue.leads_on(word) or bool(catalogue.taught(word, ())))

    found = [
        (item.line, Found(each.text, each.certain and item.section == "next"))
        for item in items
        if item.section in ("next", OTHER)
        for each in commands_in(item, is_program)
    ]
    if len(found) > MAX_COMMANDS:
        raise InputError(f"holds more than {MAX_COMMANDS:,} next steps", file=file)
    certain: list[str] = []
    raised: dict[int, set[str]] = {}
    for line, each in dict.fromkeys(found):
        decision = run.check("shell.execute", {"command": each.text})
        dangers = _dangers(decision)
        if each.certain or dangers - raised.get(line, set()):
            raised.setdefault(line, set()).update(dangers)
            certain += [each.text] * each.certain
            yield _step(line, each.text, decision)
    # One step can change what the next means, as `git switch main` does for `git commit`.
    if len(certain) > 1:
        in_turn = "\n".join(certain)
        decision = run.check("shell.execute", {"command": in_turn})
        if set(decision.exceptions).difference(*raised.values()):
            yield _step(min(raised), in_turn, decision)


def _dangers(decision: Decision) -> set[str]:
    denied = decision.reason is Reason.POLICY_DENIED
    flags = {"denied": denied, "destructive": decision.risk is Risk.DESTRUCTIVE}
    return {*decision.exceptions, *(name for name, present in flags.items() if present)}


def _step(line: int, command: str, decision: Decision) -> Step:
    about = (decision.verdict, decision.reason, decision.risk, decision.tier, decision.exceptions)
    return Step(line, command, *about)


def _record(project: Project, run: RunState, review: Review, file: str) -> None:
    def cleaned(text: str) -> str:
        # Digits that an agent has guessed or overheard may still be live.
        text = re.sub(r"(?<=-)\d{4}(?=-\d{8})", "####", text)
        return shortened(Redactor(project.store.key).text(text), 500)

    who = {"user": run.user, "agent": run.agent, "run": run.id, "file": file}
    held = [step for step in review.commands if step.verdict is not Verdict.ALLOW]
    with project.store.write(project.name):
        for step in held:
            about = {"summary": f"$ {cleaned(step.command)}", "exceptions": step.exceptions}
            project.record("handoff_flagged", line=step.line, cause=step.reason, **about, **who)
        for claim in review.claims:
            if not claim.supported:
                project.record(
                    "claim_unsupported", line=claim.line, summary=cleaned(claim.text), **who
                )
