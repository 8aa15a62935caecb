"""Printing. Whatever an agent or a file supplied reaches the terminal only as visible text."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import click
import msgspec

from sayso.audit.explain import explain, headline
from sayso.base.text import visible
from sayso.cli.options import wants_json

_COLOURS = {"allow": "green", "ask": "yellow", "deny": "red"}
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def say(text: str = "", *, err: bool = False, **style: Any) -> None:
    text = visible(text)
    click.echo(click.style(text, **style) if style else text, err=err)


def say_diff(lines: Iterable[str], *, err: bool = False) -> None:
    for line in lines:
        say(line, err=err, fg=_DIFF_COLOURS.get(line[:1]))


def asks_aside() -> bool:
    """A question must reach the terminal, wherever standard output has been sent."""
    return wants_json() or (not sys.stdout.isatty() and sys.stderr.isatty())


def complain(text: str) -> None:
    say(f"sayso: {text}", err=True)


def as_json(value: Any) -> str:
    plain = msgspec.to_builtins(value)
    text = json.dumps(plain, ensure_ascii=False)
    return text if visible(text) == text else json.dumps(plain)


def print_json(value: Any) -> None:
    click.echo(as_json(value))


def report(value: Any, *lines: str) -> None:
    """The value under --json, else the lines."""
    if wants_json():
        print_json(value)
    else:
        for line in lines:
            say(line)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], empty: str) -> None:
    """Never cuts a cell, so what is listed is the whole of it."""
    from rich.cells import cell_len

    cells = [[visible("" if cell is None else str(cell)) for cell in row] for row in rows]
    if not cells:
        say(empty)
        return
    table = [list(headers), *cells]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    for row in table:
        padded = (c + " " * (width - cell_len(c)) for c, width in zip(row, widths, strict=True))
        line = "  ".join(padded).rstrip()
        click.echo(click.style(line, bold=True) if row is table[0] else line)


def print_decision(decision: Mapping[str, Any]) -> None:
    say(headline(decision), fg=_COLOURS[decision["verdict"]], bold=True)
    for passed, (sentence, *details) in explain(decision):
        say(f"  {'ok' if passed else 'NO'}  {sentence}")
        for detail in details:
            say(f"        {detail}")
