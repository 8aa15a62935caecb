"""Pipes such as `env | cut -d= -f1`, which print only a count or the variables' names."""

import re

from sayso.shell.grammar.nodes import Node, Simple

_HIDES_VALUES = re.compile(
    r"""wc( -[lcmw])?|grep -[iE]*[cq][iE]* [^-\s]\S*|cut -d ?['"]?=['"]? -f ?1"""
    r"""|sed ['"]s/=\.\*/[\w=*<>. ]*/['"]|awk -F ?['"]?=['"]? '\{ ?print \$1 ?\}'"""
)


def hides_values(stage: Node, following: Node) -> bool:
    if not (isinstance(stage, Simple) and isinstance(following, Simple)) or stage.redirects:
        return False
    return _HIDES_VALUES.fullmatch(following.text) is not None
