"""Says what a call will do, for the person who is asked about it."""

from sayso.base.terms import Risk
from sayso.base.text import shortened
from sayso.shell.catalogue.entry import Traits
from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.call import Call
from sayso.shell.evaluate.findings import PLAIN
from sayso.shell.evaluate.values import shown


def describe(call: Call, args: Arguments, traits: Traits, covered: int) -> str:
    """In the catalogue's own words where it has some. `covered` operands are subcommands."""
    entry, operands = args.entry, args.all_operands[covered:]
    if traits.note:
        return traits.note
    if entry.written.note and traits.risk is entry.traits.risk:
        return entry.written.note
    name = _quoted([call.name, *args.all_operands[:covered]])
    if traits.risk is Risk.UNKNOWN:
        return f"what {name} will do cannot be told from its words"
    if traits.risk is Risk.DESTRUCTIVE:
        return f"{name} deletes or discards {_quoted(operands) if operands else 'data'}"
    if traits.risk is Risk.WRITE:
        return f"{name} changes {'the repository' if call.name == 'git' else 'files'}"
    if traits.operands == ("package",):
        what = _quoted(operands) if operands else "the project's dependencies"
        return f"it downloads and installs {what}, which can run code"
    is_online = (traits.needs or entry.needs) == "network"
    return f"it runs {name}, which uses the network" if is_online else f"{PLAIN}{name}"


def how_to_teach(program: str) -> str:
    quoted = f'"{program}"' if " " in program else program
    return f"`{program}` is not known; `sayso map {quoted} --program --risk R` teaches it"


def _quoted(words: list[str]) -> str:
    return f"`{shortened(shown(' '.join(words)), 80)}`"
