"""The reference's last step: requests, and what a person's answer does to the next call."""

from dataclasses import dataclass

from tests.reference.decision import Question, Refused, compact, question

LIFETIME = 15 * 60  # of a request, and of its answer
LAPSE_IS_TOLD_FOR = 10 * 60
LASTS = 20 * 60  # every `lasts` in the random policies


@dataclass
class Request:
    question: Question
    expires: float
    state: str = "open"


class Reference:
    def __init__(self, world):
        self.world = world
        self.requests = {}

    def decide(self, run, call, dry_run):
        """The verdict, the reason, and the approval or the tier and whether it is rememberable."""
        try:
            left = question(self.world, run, call, dry_run)
        except Refused as refusal:
            return "deny", refusal.args[0]
        key, now = key_of(run, call), self.world.now
        ruled = left.approval == "RULE_APPROVED"
        state = self.state(key) if left.tier or left.matched or ruled else None
        if state == "approved" and not self.covers(key, left):
            state = None
        if state and not dry_run:
            del self.requests[key]  # an answer is heard once

        if state in ("rejected", "person_must_run") or (state == "approval_expired" and left.tier):
            return "deny", state
        if not left.tier or state == "approved":
            self.world.spent += [] if dry_run else left.uses
            return "allow", "allowed", "HUMAN_APPROVED" if left.tier else left.approval
        waiting = self.requests.get(key)
        is_waiting = waiting and waiting.state == "open" and now < waiting.expires
        if not dry_run and not (is_waiting and self.covers(key, left)):
            self.requests[key] = Request(left, now + LIFETIME)
        return "ask", "needs_approval", left.tier, bool(left.rules)

    def state(self, key):
        request, now = self.requests.get(key), self.world.now
        if request is None or request.state == "open":
            return None
        if now < request.expires:
            return request.state
        lapsed = request.state == "approved" and now < request.expires + LAPSE_IS_TOLD_FOR
        return "approval_expired" if lapsed else None

    def covers(self, key, left):
        """A person's yes opens only the exceptions and the limits that they were shown."""
        shown = self.requests[key].question
        return {*left.exceptions, *left.limits} <= {*shown.exceptions, *shown.limits}

    def answer(self, run, call, choice):
        world, request = self.world, self.requests[key_of(run, call)]
        asked = request.question
        request.expires = world.now + LIFETIME
        if choice == "no" or asked.tier == "high":
            request.state = "rejected" if choice == "no" else "person_must_run"
            return
        request.state = "approved"
        who = {"user": run.user, "agent": run.holder()}
        if choice == "always":
            world.rules += [{"operation": op, "match": match, **who} for op, match in asked.rules]
        for kind, target in asked.exceptions:
            if "lasts" in world.policy["exceptions"][kind] and asked.risk != "destructive":
                world.open_until[run.user, run.holder(), kind, target] = world.now + LASTS


def key_of(run, call):
    return run.user, run.holder(), call["tool"], compact(call["args"])
