"""The plain text that a line must hold for a search pattern to match it.

The pattern is never run: dialects differ, and a hostile one could take for ever.
"""

import re

from sayso.shell.evaluate.values import is_known

ANYTHING = ("",)
_SYNTAX = re.compile(
    r"""(?P<choice> \\?\| | \n )
      | (?P<repeat> \\?\{[\d,\s]*\\?\} | \\?[?*+{}] )
      | (?P<close> \\?\) )
      | (?P<gap> \(\?: | \\[bBsSwWdDtn] | \\[^\w\n] | [.(^$]
               | \[\^?\]?(?: \[:\w+:\] | \\[^\[\]\\\n] | [^\[\]\\\n] )*\] )""",
    re.VERBOSE,
)
_MARKS = {"choice": "|", "repeat": "*", "close": ")", "gap": "."}


def needles(pattern: str, fixed: bool = False) -> tuple[str, ...]:
    """Every match holds one of them, whether the pattern is basic, extended or Perl's."""
    if not is_known(pattern):
        return ANYTHING
    if fixed:
        return tuple(pattern.split("\n"))
    outline = _SYNTAX.sub(lambda piece: _MARKS[str(piece.lastgroup)], pattern)
    # Without optional groups, a match runs through all of some stretch between two bars.
    if re.search(r"[\\\[]|\)\*", outline) or re.search(r"(?<!\\)\((\?(?!:)|\*)", pattern):
        return ANYTHING
    stretches = re.sub(r"[^|]?\*+", ".", outline).split("|")
    return tuple(max(re.split(r"[.)]", stretch), key=len) for stretch in stretches)
