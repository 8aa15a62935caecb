"""Flat commands are split without tree-sitter. Both ways must give the same parts."""

from msgspec.structs import replace

from sayso.base.terms import Risk
from sayso.shell.grammar import parser
from sayso.shell.grammar.chains import split_flat
from tests.shell.support import parts
from tests.shell.test_limits import mutations


def analysed(command):
    return [replace(part, text=part.text.strip()) for part in parts(command)]


def test_the_short_way_agrees_with_tree_sitter(monkeypatch):
    short = {each: analysed(each) for each in mutations(4000, seed=2) if split_flat(each)}
    monkeypatch.setattr(parser, "split_flat", lambda text: None)
    full = {command: analysed(command) for command in short}
    # tree-sitter rejects a few words that bash takes, which only ever makes it ask.
    read = [each for each in full if all(part.risk is not Risk.UNKNOWN for part in full[each])]
    assert len(read) > 800
    assert [command for command in read if short[command] != full[command]] == []
