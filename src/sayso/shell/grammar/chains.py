"""Simple commands joined by `|`, `&&`, `||` and `;`, which is what most commands are."""

import re

from sayso.shell.grammar import nodes
from sayso.shell.grammar.nodes import Node, Sequence

# Nothing in a stage can open a substitution, a group, a comment or a here-document.
_STAGE = re.compile(
    r"""((?:[^'"\\$`|&;<>(){}#\n]++|'[^']*+'|"(?:[^"\\$`]|\\.)*+"|\\.|\{\}|>&\d|>(?![|&])"""
    r"|<(?![<&>]))++)(&&|\|\||\|(?!&)|;|\Z)"
)
_RESERVED = re.compile(
    r"(if|then|elif|else|fi|for|select|in|while|until|do|done|case|esac|function|coproc|time)\b"
    r"|[!\]{]|\[\[|\Z"
)


def split_flat(text: str) -> list[list[str]] | None:
    """For each `;`, its commands and the operators between them. None if it is anything more."""
    chains: list[list[str]] = [[]]
    at = 0
    while match := _STAGE.match(text, at):
        stage, operator, at = match[1].lstrip(" \t"), match[2], match.end()
        if _RESERVED.match(stage):
            return None
        trimmed = stage.rstrip(" \t")
        chains[-1].append(stage if trimmed.endswith("\\") else trimmed)
        if not operator:
            return chains
        if operator == ";":
            chains.append([])
        else:
            chains[-1].append(operator)
    return None


def by_precedence(chain: list[Node | str]) -> Node:
    pipelines: list[tuple[str, list[Node]]] = [("", [])]
    for link in chain:
        if not isinstance(link, str):
            pipelines[-1][1].append(link)
        elif link in ("&&", "||"):
            pipelines.append((link, []))
    result: Node = Sequence([])
    for operator, stages in pipelines:
        step = stages[0] if len(stages) == 1 else nodes.Pipeline(stages)
        if operator == "&&":
            result = nodes.If(result, step, None)
        else:
            result = nodes.If(result, None, step) if operator else step
    return result
