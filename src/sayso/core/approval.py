"""The Approval step: the mode runs each part, or a rule, an approval or a grant covers it."""

import hashlib
from typing import Any

import msgspec

from sayso.base.terms import TIER_ORDER, Approval, Mode, Reason, Risk, Tier, Verdict
from sayso.core.case import Case
from sayso.core.decision import Raised
from sayso.core.facts import Consent
from sayso.core.matching import matched_targets
from sayso.core.modes import mode_runs
from sayso.core.overwriting import overwritten_by
from sayso.core.parts import Part
from sayso.core.questions import question
from sayso.core.remember import covering_rules, proposals
from sayso.policy.compiled import Approvers, Policy

PERSON_MUST_RUN = "you cannot run this. Show the user the exact command, so that they can run it"
_GOING = "to:"
_ALLOW, _ALLOWED, _BY_MODE = Verdict.ALLOW, Reason.ALLOWED, Approval.MODE
_ENDINGS = {
    "rejected": (Reason.REJECTED, "a person said no"),
    "person_must_run": (Reason.PERSON_MUST_RUN, PERSON_MUST_RUN),
    "expired": (Reason.APPROVAL_EXPIRED, "its request or approval has expired"),
}


def check_approval(case: Case, mode: Mode) -> None:
    decision = case.decision
    raised = _raise_exceptions(case) if case.policy.exceptions else []
    asking = []
    named = case.operation.approvers is not None
    for part in case.parts:
        if (named or part.exceptions or not mode_runs(mode, part)) and not _ruled(case, part):
            asking.append(part)
    if asking:
        decision.questions = [*dict.fromkeys(question(case, mode, part) for part in asking)]
        tiers = (each.tier for part in asking for each in part.exceptions)
        decision.tier = max(tiers, key=TIER_ORDER, default=Tier.PLAIN)
        decision.remember = proposals(case, asking)
        decision.rememberable = bool(decision.remember)
    if asking or raised or case.call.resumes:
        case.binding = _binding(case, raised)
        case.answer = case.facts.answer(case.binding, case.call.resumes)
        _check_not_refused(case, asked=bool(asking))
    elif case.rules:
        # Spent along with the call, or the yes behind an "always" would outlive its rule.
        case.answer = case.facts.answer(_binding(case, raised), None)
        _check_not_refused(case, asked=False)

    if (asking or case.call.resumes) and case.answer and _answers(case, case.answer):
        case.rules = case.rules if asking else ()
        _allow(case, case.answer)
    elif not asking:
        _allow(case, case.openings[0][1] if case.openings else None)
    else:
        decision.checks.append({"step": "approval", "ok": False, "tier": decision.tier})
        decision.verdict, decision.reason = Verdict.ASK, Reason.NEEDS_APPROVAL
        high = decision.tier is Tier.HIGH
        decision.message = f"Sayso: {PERSON_MUST_RUN}." if high else "A person must approve this."


def _raise_exceptions(case: Case) -> list[Raised]:
    everything: dict[Raised, None] = {}
    kinds = case.policy.exceptions.values()
    for part in case.parts:
        has_effects = part.tags or (part.owner and part.owner.tags)
        raised = [
            Raised(kind.name, target, kind.tier)
            for kind in kinds
            if kind.matcher and (has_effects or not kind.matcher.effects)
            for target in matched_targets(kind.matcher, case, part)
        ]
        if raised:
            everything.update(dict.fromkeys(raised))
            part.exceptions = tuple(each for each in raised if not _lifted(case, each))
    if everything:
        case.decision.exceptions = list(dict.fromkeys(each.kind for each in everything))
    return list(everything)


def _lifted(case: Case, raised: Raised) -> bool:
    """An open exception stops being one. The mode still asks what it would have asked."""
    if raised.target is None or raised.tier is Tier.HIGH or case.decision.risk is Risk.DESTRUCTIVE:
        return False
    opening = case.facts.opening(raised.kind, raised.target)
    if opening is None or not holds_open(opening, raised, case.policy, case.facts.now):
        return False
    case.openings += ((raised, opening),)
    return True


def holds_open(consent: Consent, raised: Raised, policy: Policy, now: float) -> bool:
    kind = policy.exceptions.get(raised.kind)
    if not (_stands(consent, now) and _is_from(consent, kind.approvers if kind else None)):
        return False
    if consent.approval is Approval.GRANT:
        return consent.grant is not None and consent.grant.covers(raised, policy, now)
    return True


def _is_from(consent: Consent, named: Approvers | None) -> bool:
    """The policy may have come to name other people, or more of them, since they answered."""
    return named is None or (
        named in consent.approvers and named.count <= (len(consent.people) or 1)
    )


def _ruled(case: Case, part: Part) -> bool:
    rules = covering_rules(case, part)
    case.rules += tuple(rule for rule in rules if rule not in case.rules)
    return bool(rules)


def _binding(case: Case, raised: list[Raised]) -> str:
    """P6: all that an approval is tied to. The project is the key that it is stored under."""
    run, call = case.run, case.call
    parts = [(part.risk, part.tags, part.file and part.file.path) for part in case.parts]
    who = run.user, run.holder
    # A yes to a confined command must not cover the same one unconfined.
    level = [case.decision.sandbox] if case.decision.sandbox else []
    return _digest([*who, call.kind, call.tool, case.args, case.cwd(), parts, raised, *level])


def exceptions_asked(case: Case) -> frozenset[str]:
    """What the question showed beyond its binding. As digests, since a target may be redacted."""
    decision = case.decision
    raised = (each for asked in decision.questions for each in asked.exceptions)
    digests = {_digest([case.binding, each]) for each in raised}
    digests |= {_digest([case.binding, each.limit.name]) for each in case.tallies if each.past}
    if decision.destinations:  # a remote or a context can change while a request waits
        digests.add(_GOING + _digest([case.binding, decision.destinations]))
    if overwritten := overwritten_by(case):  # and so can the file under a diff
        digests.add(_digest([case.binding, overwritten]))
    return frozenset(digests)


def asks_all(asked: frozenset[str], wanted: frozenset[str]) -> bool:
    """Whether a request that showed `asked` covers `wanted`. Older ones noted no destinations."""
    if not any(each.startswith(_GOING) for each in asked):
        return all(each in asked or each.startswith(_GOING) for each in wanted)
    return wanted <= asked


def _digest(value: Any) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()


def _stands(consent: Consent, now: float) -> bool:
    return consent.state == "approved" and now < consent.expires


def _check_not_refused(case: Case, *, asked: bool) -> None:
    answer = case.answer
    if answer is None or _stands(answer, case.facts.now):
        return
    reason, message = _ENDINGS["expired" if answer.state == "approved" else answer.state]
    # A no stays a no even if the question has gone away meanwhile.
    if asked or reason is not Reason.APPROVAL_EXPIRED:
        message = f"{message}: {answer.note}" if answer.note else message
        raise case.refuse("approval", reason, message, request=answer.request, by=answer.by)


def _answers(case: Case, answer: Consent) -> bool:
    decision, policy = case.decision, case.policy
    # An exception that was open when the person answered, and has closed, was never put to them.
    if not _stands(answer, case.facts.now) or not asks_all(answer.asked, exceptions_asked(case)):
        return False
    if case.operation.approvers and answer.approval in (Approval.GRANT, Approval.HOST):
        return False
    kinds = (policy.exceptions[each.kind] for q in decision.questions for each in q.exceptions)
    named = [case.operation.approvers, *(kind.approvers for kind in kinds)]
    if not all(_is_from(answer, each) for each in named):
        return False
    if answer.approval is Approval.GRANT:
        grant = None if any(each.past for each in case.tallies) else answer.grant
        return grant is not None and grant.covers_all(decision.questions, policy, case.facts.now)
    if answer.approval is Approval.HOST:
        return decision.tier is Tier.PLAIN and policy.host_dialog
    if decision.tier is Tier.HIGH:
        person_only = any(policy.exceptions[kind].person_only for kind in decision.exceptions)
        return answer.passkey and not person_only
    return True


def _allow(case: Case, consent: Consent | None) -> None:
    decision = case.decision
    approval = consent.approval if consent else Approval.RULE if case.rules else _BY_MODE
    evidence: dict[str, Any] = {"step": "approval", "ok": True, "approval": approval}
    if case.rules:
        evidence["rules"] = [{"id": rule.id, "match": rule.match} for rule in case.rules]
    if consent:
        evidence |= {"request": consent.request, "by": consent.by}
        if consent.grant:
            evidence["grant"] = consent.grant.id
    if consent and consent.people:
        decision.checks += [evidence | {"by": name} for name in consent.people]
    else:
        decision.checks.append(evidence)
    decision.verdict, decision.reason, decision.approval = _ALLOW, _ALLOWED, approval
