"""Every entry of the catalogue proves itself with its own examples."""

import re
from collections import Counter
from pathlib import Path

import pytest

import sayso.shell
from sayso.shell import handlers
from sayso.shell.catalogue.lookup import shipped_entries
from tests.shell.support import check

FILES = sorted((Path(sayso.shell.__file__).parent / "catalogue" / "programs").glob("*.toml"))


def headers(path):
    return [header.split(", ") for header in re.findall(r'(?m)^\["(.+)"\]$', path.read_text())]


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_each_entry_has_examples_that_hold(path):
    entries = shipped_entries()
    for keys in headers(path):
        written = entries[keys[0]].written
        assert written.examples, keys
        assert not written.handler or callable(handlers.load(written.handler))
        for example in written.examples:
            check(example)


def test_no_program_is_listed_twice():
    counts = Counter(key for path in FILES for keys in headers(path) for key in keys)
    assert [key for key, count in counts.items() if count > 1] == []
    assert set(counts) == set(shipped_entries())
