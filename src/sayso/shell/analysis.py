"""Breaks a shell command into the programs that it runs and the files that it uses."""

import re

from sayso.base.terms import Risk
from sayso.shell.call import Context
from sayso.shell.catalogue import Catalogue
from sayso.shell.ground import Ground
from sayso.shell.limits import MAX_LENGTH, LimitError
from sayso.shell.parts import Command, Surroundings
from sayso.shell.state import State
from sayso.shell.values import UNKNOWN
from sayso.shell.walker import Walker

# These stand for unknown text and for slots inside the analysis, or cannot be encoded.
_RESERVED = re.compile("[\0-\5\ud800-\udfff]")


def analyse(
    command: str, cwd: str, surroundings: Surroundings, catalogue: Catalogue
) -> tuple[Command, ...]:
    """At least one part. Whatever cannot be worked out is a part of unknown risk."""
    walker = Walker(cwd, Ground(surroundings), catalogue)
    try:
        if len(command) > MAX_LENGTH:
            raise LimitError(f"it is longer than {MAX_LENGTH:,} characters")
        walker.script(_RESERVED.sub(UNKNOWN, command), State(cwd), Context(), None)
    except LimitError as error:
        walker.doubt(_beginning(command), str(error))
    except RecursionError:
        walker.doubt(_beginning(command), "it is nested too deeply")
    except Exception as error:  # a fault here must end in a question, never in a run
        walker.doubt(_beginning(command), f"its analysis failed ({type(error).__name__})")
    commands = walker.commands or [Command(command, Risk.READ)]
    return tuple(commands if len(commands) == 1 else dict.fromkeys(commands))


def _beginning(command: str) -> str:
    text = command if len(command) <= 200 else f"{command[:200]}… ({len(command):,} characters)"
    return _RESERVED.sub("\ufffd", text)
