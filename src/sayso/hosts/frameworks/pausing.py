"""What every adapter shares: a call is paused on a request, and decided again when it resumes."""

from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct

from sayso.approval.approver import Answer
from sayso.base.errors import InputError, SaysoError
from sayso.base.terms import Tier, Verdict
from sayso.core.arguments import plain_arguments
from sayso.core.call import Call
from sayso.core.decision import Decision
from sayso.gate.library.adapters import RunAdapter
from sayso.gate.library.gate import Gate
from sayso.gate.library.run import Run
from sayso.gate.library.tools import required_run

SAID_NO = "Sayso refused this call: a person said no."
UNFIT = "This call did not run: its arguments do not fit the tool's schema."
TOOL_ERROR = "the tool reported an error"


class Pause(Struct, frozen=True):
    """It travels in the framework's saved state, so that another process can resume."""

    request: str
    call: Call
    description: str

    def dump(self) -> str:
        return msgspec.json.encode(self).decode()

    @staticmethod
    def load(saved: str | None) -> "Pause | None":
        return msgspec.json.decode(saved, type=Pause) if saved else None


def run_of(source: Gate | Run, tool: str) -> Run:
    """A gate stands for its current run. Raises Denied if it has none."""
    return source if isinstance(source, Run) else required_run(source.current_run, tool)


def call_of(run: Run, tool: str, args: Any) -> Call:
    with suppress(InputError):  # the gate then refuses the arguments, and records why
        args = plain_arguments(args)
    return RunAdapter(run).call(tool, args)


def pause_on(call: Call, decision: Decision) -> Pause | None:
    if decision.verdict is not Verdict.ASK or decision.request is None:
        return None
    if decision.tier is Tier.PLAIN:
        return Pause(decision.request, call, decision.summary)
    advice = f"A yes here is not enough: run `sayso approve {decision.request}` first."
    return Pause(decision.request, call, f"{decision.summary}\n{advice}")


def pause_ahead(run: Run, call: Call) -> Pause | None:
    """For a framework that asks whether to pause some time before it runs the tool.

    It permits nothing: a call that does not pause is authorized when its turn comes.
    """
    if RunAdapter(run).has_approver or RunAdapter(run).check(call).verdict is not Verdict.ASK:
        return None
    decision = RunAdapter(run).authorize(call)
    if decision.allowed:  # something changed since the dry run
        run.finish(decision, "not run: it is decided again")
    return pause_on(call, decision)


def resume(run: Run, pause: Pause, call: Call, *, approved: bool) -> Decision:
    """`approved` is a person's yes to `call`, which they may have edited, in the application."""
    decision = _decide(run, call, pause.request)
    # A yes is for the request that the person was shown. Were it good for whichever is open
    # now, resuming one saved state twice would run the call twice.
    covered = decision.request == pause.request
    if not covered and (call.tool, call.args) != (pause.call.tool, pause.call.args):
        covered = refuse(run, pause, "the call was edited")
    asks = decision.verdict is Verdict.ASK and decision.tier is Tier.PLAIN
    request = decision.request
    if approved and covered and asks and request:
        _answer(run, request, Answer.once())
        return _decide(run, call, request)
    return decision


def refuse(run: Run, pause: Pause, reason: str = "") -> bool:
    """Takes a person's no from the application. Returns whether the request was still open."""
    was_open = _answer(run, pause.request, Answer.no(reason))
    # Deciding records the refusal, and uses up any yes from the inbox, which the model could
    # otherwise spend by making the call again.
    decision = _decide(run, pause.call, pause.request)
    if decision.allowed:
        run.finish(decision, "not run: a person said no")
    elif decision.request not in (None, pause.request):
        _answer(run, str(decision.request), Answer.no(reason))
    return was_open


def _decide(run: Run, call: Call, request: str) -> Decision:
    return RunAdapter(run).authorize(msgspec.structs.replace(call, resumes=request))


def _answer(run: Run, request: str, answer: Answer) -> bool:
    """False if it was settled elsewhere, or is not this application's to answer."""
    try:
        RunAdapter(run).answer(request, answer)
    except SaysoError:
        return False
    return True
