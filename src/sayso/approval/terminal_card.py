"""A request, laid out for a terminal."""

from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from sayso.approval.approver import ApprovalRequest
from sayso.approval.wording import destinations_of, reasons_of
from sayso.base.terms import Tier
from sayso.base.text import shortened, visible

_LINES_AT_FIRST, _LINES_AT_LAST = 32, 8
_CHARACTERS_AT_FIRST, _CHARACTERS_AT_LAST = 3200, 800
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}

Fact = tuple[str, str]


def show_card(console: Console, request: ApprovalRequest, passkey_link: str, whole: bool) -> bool:
    """Returns whether anything was left out."""
    is_command = request.details.startswith("$ ") and request.summary.startswith("$ ")
    text = request.details if is_command else f"{visible(request.summary)}\n{request.details}"
    text = text.rstrip("\n")
    start, end = (text, "") if whole else _ends_of(text)
    first, *rest = visible(start, keep="\n\t").split("\n")
    console.print()
    console.print(Text(first, "bold"))
    # The bar sets the agent's text apart, so that it cannot pass for the lines below it.
    # A command that the person is to copy and run goes without.
    bar = "" if is_command and request.tier is Tier.HIGH else "  | "

    def print_lines(lines: list[str]) -> None:
        for line in lines:
            style = "bold" if is_command else _DIFF_STYLES.get(line[:1], "")
            console.print(Text.assemble((bar, "dim"), (line, style)))

    print_lines(rest)
    if left_out := len(text) - len(start) - len(end):
        note = f"  ... {left_out:,} more characters are not shown; type v to see them"
        console.print(Text(note, "bold yellow"))
        print_lines(visible(end, keep="\n\t").split("\n"))
    for label, value in (*_facts(request), *_high_tier(request, passkey_link)):
        console.print(Text.assemble((f"  {label:<9}", "dim"), visible(value)))
    return left_out > 0


def _ends_of(text: str) -> tuple[str, str]:
    """The start and the end of a long text, since a command often ends in its gravest part."""
    start = "\n".join(text[:_CHARACTERS_AT_FIRST].split("\n")[:_LINES_AT_FIRST])
    end = "\n".join(text[-_CHARACTERS_AT_LAST:].split("\n")[-_LINES_AT_LAST:])
    return (text, "") if len(start) + len(end) + 1 >= len(text) else (start, end)


def _facts(request: ApprovalRequest) -> Iterator[Fact]:
    yield "Who", f"{request.agent}, for {request.user}, in {request.cwd or request.project}"
    if destinations := destinations_of(request.questions):
        yield "Reaches", ", ".join(destinations)
    for question in request.questions:
        is_all = len(request.questions) == 1 and request.summary.removeprefix("$ ") == question.text
        part = "" if is_all else f"{shortened(question.text, 120)}: "
        yield "Why", part + reasons_of(question)
    if request.asked_of:
        yield "Asked of", request.asked_of
    if request.progress:
        yield "So far", request.progress
    if request.reason:
        yield "It says", request.reason
    if request.escalated:
        yield "Note", "a leader could not approve this, and passed it on to you"
    for rule in request.remember:
        yield "Always", f"remembers {rule.operation} {rule.match}"
    if request.remember:
        yield "", f"for {request.user} through {request.agent}, in {request.project}"


def _high_tier(request: ApprovalRequest, passkey_link: str) -> Iterator[Fact]:
    if request.tier is not Tier.HIGH:
        return
    yield "Tier", "high: no answer here lets the agent do this. If you want it, run it yourself."
    if passkey_link:
        yield "Passkey", f"To let the agent run it once, approve it at {passkey_link}"
        yield "", "(`sayso serve` must be running)"
    elif request.takes_passkey:
        yield "Passkey", "A passkey can let the agent run it. Start `sayso serve`, make one with"
        yield (
            "",
            f"`sayso enrol {request.user}`, have the agent try again, and approve in the browser.",
        )
