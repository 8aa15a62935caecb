"""Limits, as a list of all that was ever spent."""

from dataclasses import dataclass


@dataclass
class Use:
    limit: str
    whose: tuple
    time: float
    amount: int
    targets: set


def uses_of(name, limit, now, run, amount, targets):
    top = run.lineage()[-1]
    whose = {"run": id(top), "user": run.user, "agent": top.agent}
    return [
        Use(
            name,
            tuple((whose | {"target": t})[per] for per in limit["per"]),
            now,
            amount,
            {*targets},
        )
        for t in (targets if "target" in limit["per"] else [None])
    ]


def goes_past(limit, use, spent):
    window = int(limit["window"].removesuffix("s")) if "window" in limit else float("inf")
    earlier = [
        each
        for each in spent
        if (each.limit, each.whose) == (use.limit, use.whose) and use.time < each.time + window
    ]
    before, after = _total(limit, earlier), _total(limit, [*earlier, use])
    return after > before and after > limit["max"]


def _total(limit, uses):
    if "distinct" in limit:
        return len({target for each in uses for target in each.targets})
    return sum(each.amount for each in uses)
