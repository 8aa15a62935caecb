"""The Limits step. It only reads: a charge is spent when the allow is committed."""

import re
from functools import lru_cache
from hashlib import blake2b
from typing import Any

from sayso.base.clock import span
from sayso.base.terms import Reason
from sayso.core.case import Case, Refusal
from sayso.core.charges import Charge, Tally, shown
from sayso.policy.company_data import ONE, Limit, millionths
from sayso.policy.patterns import ArgumentPath

MOST_TARGETS = 1000
_LARGEST = 10**15
_DECIMAL = re.compile(r"[0-9]{1,15}(\.[0-9]{1,15})?")


def check_limits(case: Case) -> None:
    if case.dry_run and case.call.counted:
        return
    for limit in case.policy.limits.get(case.operation.name, ()):
        if not (charges := _charges(case, limit)):
            continue
        evidence: dict[str, Any] = {"step": "limit", "ok": True, **_about(limit)}
        tally = Tally(limit, charges, evidence)
        tally.past = not case.facts.guesses and tally.is_past(case.facts.used)
        case.tallies += (tally,)
        case.decision.checks.append(evidence)
        if not tally.past:
            continue
        why = f"it would go past the limit `{limit.name}` ({evidence['allows']})"
        if not limit.asks:
            evidence |= {"ok": False, "detail": why}
            raise Refusal(Reason.LIMIT_REACHED, why)
        evidence["past"] = True
        part = case.parts[0]
        part.held, part.unruled = "; ".join(filter(None, (part.held, why))), True


@lru_cache(maxsize=1024)
def _about(limit: Limit) -> dict[str, Any]:
    most = shown(limit.most)
    noun = "different target" if limit.distinct else "call"
    what = f"of `{limit.sum.text}`" if limit.sum else noun + "s" * (most != 1)
    window = f" in {span(limit.window)}" if limit.window else ""
    allows = f"{most:,} {what} for each {' and '.join(limit.per)}{window}"
    return {"limit": limit.name, "max": most, "allows": allows}


def _charges(case: Case, limit: Limit) -> list[Charge]:
    run, targets = case.run, case.decision.targets
    by_target = "target" in limit.per
    if by_target or limit.distinct:
        if not targets:
            return []
        if len(targets) > MOST_TARGETS:
            message = f"under a limit, one call names at most {MOST_TARGETS:,} targets"
            raise case.refuse("target", Reason.INVALID_ARGUMENTS, message)
    # Those of the top run, or a child would get a fresh allowance with its own id or name.
    top, agent = run.top, run.ancestors[0].agent if run.ancestors else run.agent
    above = top if run.ancestors else ""
    amount = _sum(case, limit.sum) if limit.sum else ONE
    counted = tuple(dict.fromkeys(map(_digest, targets))) if limit.distinct else ()
    charges = []
    for target in dict.fromkeys(targets) if by_target else ("",):
        counter = _counter(limit, top, run.user, agent, target)
        charges.append(Charge(counter, amount, counted, limit.window, above, run.expires))
    return charges


@lru_cache(maxsize=4096)
def _counter(limit: Limit, run: str, user: str, agent: str, target: str) -> str:
    whose = {"run": run, "user": user, "agent": agent, "target": ""}
    kind = "sum" if limit.sum else "distinct" if limit.distinct else "calls"
    key = (limit.name, kind, limit.window is None, *[(per, whose[per]) for per in limit.per])
    return _digest(ascii((key, target)))


def _sum(case: Case, path: ArgumentPath) -> int:
    total = 0
    for value in path.values(case.args):
        is_number = type(value) in (int, float) and 0 <= value < _LARGEST
        # Money often comes as text, and a Decimal always does.
        if not (is_number or (type(value) is str and _DECIMAL.fullmatch(value))):
            message = f"`{path.text}` must be a number from 0 to under {_LARGEST:,}"
            raise case.refuse("input", Reason.INVALID_ARGUMENTS, message)
        total += value * ONE if type(value) is int else millionths(value)
    return total


def _digest(text: str) -> str:
    """The store keeps no target's name, which the policy may redact."""
    return blake2b(text.encode(errors="surrogatepass"), digest_size=12).hexdigest()
