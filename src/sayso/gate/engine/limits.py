"""Limits under the project's lock, where nobody else can spend between reading and spending."""

from collections.abc import Sequence

from sayso.base.terms import Verdict
from sayso.core.case import Case
from sayso.core.charges import Tally
from sayso.core.decision import Decision
from sayso.gate.project import Project


def limits_stand(project: Project, tallies: Sequence[Tally], now: float) -> bool:
    """Others may have spent meanwhile. That matters only if the call is now on the other side."""
    limits, name = project.store.limits, project.name
    for tally in tallies:
        if tally.is_past(lambda charge: limits.read(name, charge, now)) != tally.past:
            return False
    return True


def hold_for_dialog(project: Project, case: Case, asked: Decision) -> bool:
    """A yes in a host's dialog runs the call at once, so its room is kept while the dialog is up.

    `case` is the call decided again. False if the limits are no longer as the question says.
    """
    if not case.policy.limits.get(asked.operation or ""):
        return True
    shown = {check["limit"] for check in asked.checks if check.get("past")}
    past = {each.limit.name for each in case.tallies if each.past}
    if case.decision.verdict is Verdict.DENY or not past <= shown:
        return False
    store, name = project.store, project.name
    with store.write(name):
        now = store.timeline.settle(name, project.clock())
        if not limits_stand(project, case.tallies, now):
            return False
        charges = [charge for tally in case.tallies for charge in tally.charges]
        store.limits.hold(name, charges, asked.id or "", asked.request or "", now)
    return True
