"""The Mode step: which mode holds, and what it does with each risk."""

from sayso.base.terms import MODE_ORDER, Mode, Reason, Risk
from sayso.core.case import Case
from sayso.core.parts import Part

_READ_ONLY, _AUTO = Mode.READ_ONLY, Mode.AUTO
_RUNS = {
    Mode.READ_ONLY: {Risk.READ},
    Mode.ASK_ALL: set(),
    Mode.ASK: {Risk.READ},
    Mode.ACCEPT_EDITS: {Risk.READ},
    Mode.AUTO: {Risk.READ, Risk.WRITE, Risk.EXECUTE},
}


def mode_of(case: Case) -> Mode:
    policy, call = case.policy, case.call
    mode = case.facts.mode or call.host_mode or policy.mode
    if call.host_mode is _READ_ONLY:  # a host's plan mode, whatever a person has set
        mode = Mode.READ_ONLY
    if call.mode:
        mode = call.mode if case.dry_run else min(mode, call.mode, key=MODE_ORDER)
    return mode if policy.max_mode is _AUTO else min(mode, policy.max_mode, key=MODE_ORDER)


def check_mode(case: Case) -> Mode:
    mode, risk = mode_of(case), case.decision.risk
    if mode is _READ_ONLY and risk is not Risk.READ:
        raise case.refuse("mode", Reason.MODE_DENIED, "the mode is read-only", mode=mode, risk=risk)
    case.decision.checks.append({"step": "mode", "ok": True, "mode": mode, "risk": risk})
    return mode


def mode_runs(mode: Mode, part: Part) -> bool:
    if part.held or part.concerns:
        return False
    if part.confined and mode in (Mode.ACCEPT_EDITS, Mode.AUTO):
        return True
    if part.file is None:
        return part.risk in _RUNS[mode]
    if part.file.scratch and not part.file.concerns:
        return mode is not Mode.ASK_ALL
    edit = mode is Mode.ACCEPT_EDITS and part.risk is Risk.WRITE
    return (edit or part.risk in _RUNS[mode]) and not part.file.concerns
