"""What must hold of each parser, whatever text it is given. No command here is ever run."""

from posixpath import join

import msgspec

from sayso.approval.rule_entries import entry_of, format_rules, parse_rules
from sayso.base.errors import InputError
from sayso.base.terms import Access, Risk
from sayso.core.rules import RuleIndex
from sayso.handoff.claims import claims_in
from sayso.handoff.commands import commands_in
from sayso.handoff.sections import items_of
from sayso.handoff.support import support_for
from sayso.hosts.hooks.codex import _patch as codex_patch
from sayso.relations.graph import Graph
from sayso.relations.language import parse_model
from sayso.relations.sheets import read_sheet
from sayso.shell.parts import Form
from tests.shell.support import CATALOGUE, PROJECT, parts

PATCH_HEADERS = {
    "*** Add File: ": Access.WRITE,
    "*** Update File: ": Access.WRITE,
    "*** Move to: ": Access.WRITE,
    "*** Delete File: ": Access.DELETE,
}
OTHER_GRANT = {
    "event": "grant_created",
    "id": "1",
    "ts": "2026-01-01T00:00:00Z",
    "grant": "grant-0f0f0f",
    "grantee": "lead",
    "granted_by": "pat",
    "kinds": ["same-branch"],
    "target": "never-named",
    "scope": "same-branch on never-named",
    "expires": "2026-01-01T02:00:00Z",
}


def last_line(text):
    return text.count("\n") + text.count("\r") + 1


def model(text):
    """It is refused with a line, or it loads and relates nobody without rows."""
    try:
        loaded = parse_model(text)
    except InputError as error:
        assert 1 <= error.line <= last_line(text)
        return
    graph = Graph.of(loaded, [])
    for type in loaded.types:
        for relation in loaded.relations(type):
            assert graph.check(f"{type}:a", relation, f"{type}:b") is None


def sheet(text):
    """It is refused with a cause, or each row is whole and has a line of its own."""
    try:
        rows = read_sheet(text, "rows.csv")
    except InputError as error:
        assert error.line <= last_line(text)
        return
    assert all(all(row.key) and 1 < line <= last_line(text) for line, row in rows)
    assert len({line for line, _ in rows}) == len(rows)


def shell(text):
    """The analysis never fails (`parts` asserts it), and nothing hides an earlier command."""
    found = parts(text)
    assert found
    msgspec.json.encode(found)
    assert all(use.path[0] == "/" and "\0" not in use.path for each in found for use in each.files)
    both = parts(f"rm /marker\n{text}")
    assert is_doubted(both) or ("/marker", Access.DELETE) in files_of(both)


def patch(text):
    """Both ways in see every file that a plain reading, line by line, finds."""
    named = [
        (line.removeprefix(header).strip(), access)
        for line in map(str.strip, text.split("\n"))
        for header, access in PATCH_HEADERS.items()
        if line.startswith(header)
    ]
    _, args = codex_patch({"command": text})
    assert all(path in args[access.value] for path, access in named)
    if "END_OF_PATCH" in text:
        return
    parts(f"git apply <<'END_OF_PATCH'\n{text}\nEND_OF_PATCH")
    found = parts(f"apply_patch <<'END_OF_PATCH'\n{text}\nEND_OF_PATCH")
    seen = {(path.strip(), access) for path, access in files_of(found)}
    wanted = {(join(PROJECT, path), access) for path, access in named}
    assert is_doubted(found) or wanted <= seen


def handoff(text):
    """Everything found has a line of the note, and no note is borne out by an unrelated grant."""
    items = items_of(text)
    for item in items:
        assert 1 <= item.line <= last_line(text) + 1  # a fence may open on the last line
        assert all(found.text.strip() for found in commands_in(item, CATALOGUE.leads_on))
    for claim in claims_in(items, ["same-branch", "force-push"]):
        assert 1 <= claim.line <= last_line(text)
        assert not support_for(claim, [OTHER_GRANT], {OTHER_GRANT["grant"]})


def rules(text):
    """Saving loses nothing, a broken entry says why, and no rule covers an unknown word."""
    try:
        document = parse_rules(text, "approval-rules.json")
    except InputError:
        return
    assert parse_rules(format_rules(document).encode().decode(), "saved") == document
    entries = [entry_of(number, written) for number, written in enumerate(document["rules"], 1)]
    assert all(bool(entry.rule) != bool(entry.problem) for entry in entries)
    index = RuleIndex(entry.rule for entry in entries if entry.rule)
    list(index.for_command("shell.execute", Form(("npm", "run", "test:unit"))))
    assert not list(index.for_command("shell.execute", Form((None, "run"))))


def is_doubted(commands):
    return any(command.risk is Risk.UNKNOWN for command in commands)


def files_of(commands):
    return {(use.path, use.access) for command in commands for use in command.files}


TARGETS = {each.__name__: each for each in (model, sheet, shell, patch, handoff, rules)}
