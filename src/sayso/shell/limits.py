"""How much of a command is analysed. A command past a limit is refused."""

MAX_LENGTH = 32_000_000
"""Characters in all."""
MAX_CODE = 200_000
"""Characters outside here-documents."""
MAX_HEREDOCS = 200
MAX_NESTING = 16
"""Substitutions, wrappers and scripts inside one another."""
MAX_STEPS = 3_000
"""Commands followed, counting each turn of a loop."""
MAX_WORDS = 5_000
"""What one word may expand to, by braces or a glob."""
MAX_ARGUMENTS = 20_000
"""What the words of one command, or of one array, may expand to."""
MAX_FOLDERS = 500
"""Folders listed for one glob."""
MAX_VARIABLES = 500
MAX_LINKS = 1_000
MAX_STATES = 8
"""Ways that the shell may stand at one point, before they are merged."""
MAX_WORK = 400_000
"""For one decision, in the units of `Budget`."""
MAX_TEXT = 4_000_000
"""Characters that expansions may make in one decision."""
MAX_SECONDS = 1.5
"""Processor time for one decision."""
MAX_LOOKING_SECONDS = 6.0
"""Further time for looking below folders, which gives up by itself in a huge tree."""
MAX_SCRIPT = 64_000
"""Bytes of a script that is read."""


class LimitError(Exception):
    """The message says which limit, in words for whoever wrote the command."""


class TooManyWordsError(Exception):
    """A glob or braces stand for too much to list. That hides no command, so it is only a doubt."""
