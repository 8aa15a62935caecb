"""Puts a part into words for a person: what it will do, and why that is asked."""

from sayso.base.terms import Access, Mode, Risk
from sayso.core.case import Case
from sayso.core.decision import Question
from sayso.core.parts import Part

_NEVER_UNASKED = {
    Risk.DESTRUCTIVE: "what cannot be undone is asked about in every mode",
    Risk.UNKNOWN: "what Sayso cannot judge is asked about in every mode",
}


def question(case: Case, mode: Mode, part: Part) -> Question:
    kinds = [case.policy.exceptions[each.kind] for each in part.exceptions]
    concerns = part.file.concerns if part.file else part.concerns
    why = [
        *(f"{kind.name}: {kind.description or 'an exception'}" for kind in kinds),
        *filter(None, [_what_it_does(case, part), part.held]),
        *concerns,
    ]
    if case.operation.approvers:
        why.append("the policy names who must approve it, in every mode")
    elif not (kinds or concerns or part.held or _unmapped(case, part)):
        why.append(_why_the_mode_asks(mode, part))
    return Question(
        part.text,
        part.risk,
        tuple(dict.fromkeys(why)),
        part.exceptions,
        bool(concerns),
        tuple(dict.fromkeys(each.name for each in part.destinations)),
        _unmapped(case, part),
    )


def _what_it_does(case: Case, part: Part) -> str:
    if case.operation.permission is None:
        from sayso.policy.servers import mapping_hint  # it loads the servers' catalogues

        return f"the policy does not know this tool; `{mapping_hint(case.call.tool)}` adds it"
    if part.file:
        if part.file.use.configures and part.risk is Risk.EXECUTE:
            return "git runs there with settings that the agent wrote, which can start code"
        if part.risk is not Risk.DESTRUCTIVE:
            return ""
        verb = "deletes" if part.file.use.access is Access.DELETE else "overwrites"
        return f"it {verb} {'files in ' if part.file.use.some else ''}`{part.targets[0]}`"
    return part.command.note if part.command else part.note


def _unmapped(case: Case, part: Part) -> str:
    if case.operation.permission is None:
        return part.text
    return part.command.unmapped if part.command and not part.file else ""


def _why_the_mode_asks(mode: Mode, part: Part) -> str:
    if part.risk in _NEVER_UNASKED and not part.confined:
        return _NEVER_UNASKED[part.risk]
    if mode is Mode.ASK_ALL:
        return "the mode `ask-all` asks about everything"
    if part.confined:
        return f"the mode `{mode}` asks first (`accept-edits` does not, since it is sandboxed)"
    if part.file and part.risk is Risk.WRITE:
        return f"the mode `{mode}` asks before a file changes (`accept-edits` does not)"
    if part.risk is Risk.WRITE:
        return f"the mode `{mode}` asks before such a change (`auto` does not)"
    if part.destinations:
        return f"the mode `{mode}` asks before the network is used (`auto` does not)"
    what = "a program" if part.command else "this tool"
    return f"the mode `{mode}` asks before {what} runs (`auto` does not)"
