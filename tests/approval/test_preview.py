"""What the person is shown of a call."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.approval.diffs import Differ
from tests.workspace import shell, write_file

APP = {"path": "src/app.py"}
DETAILS = {
    "a command": (shell("make \\\n all"), "$ make \\\n all"),
    "a new file": (write_file("a.md", "one\n"), "@@ -0,0 +1 @@\n+one"),
    "a replaced file": (write_file("src/app.py", "x"), "@@ -1 +1 @@\n-print('hello')\n+x"),
    "no change": (write_file("src/app.py", "print('hello')\n"), "(no line changes)"),
    "an append": (
        ("filesystem.write", APP | {"content": "x", "append": True}),
        "@@ -0,0 +1 @@\n+x\nappend: true",
    ),
    "an edit": (
        ("filesystem.write", APP | {"old_string": "a", "new_string": "b"}),
        "@@ -1 +1 @@\n-a\n+b",
    ),
    "edits, with whatever else they hold": (
        ("filesystem.write", APP | {"edits": [{"oldText": "a", "newText": "b", "all": 1}, 7]}),
        '@@ -1 +1 @@\n-a\n+b\nedits: [{"all": 1}, 7]',
    ),
    "a patch": (
        ("filesystem.patch", {"write": ["a"], "delete": ["b"], "patch": "*** text"}),
        "write a\ndelete b\n*** text",
    ),
    "one text for two files": (
        ("filesystem.write", {"path": ["a", "b"], "content": "x"}),
        "write a\nwrite b\n(it replaces all that each of these files holds)\n+x",
    ),
    "any other tool": (("mcp__chat__post", {"to": ["민아"], "n": 1}), 'to: ["민아"]\nn: 1'),
}


def shown(workspace, call):
    requests = []
    workspace.run(approver=requests.append).authorize(*call)
    return requests[0]


@pytest.mark.parametrize("name", DETAILS)
def test_details(coding, name):
    call, details = DETAILS[name]
    assert shown(coding, call).details == details


def test_a_secret_file_shows_neither_its_old_text_nor_its_new(coding):
    coding.write("server.key", "old lines")
    assert "lines" not in shown(coding, write_file("server.key", "new lines")).details


def test_a_file_that_cannot_be_read_is_not_shown_as_new(coding):
    os.mkfifo(coding.folder / "pipe")  # root can read any ordinary file
    assert shown(coding, write_file("pipe")).details.startswith("(it replaces all ")


def patched(old, lines):
    new, at = [], 0
    for line in lines:
        if line.startswith("@@"):
            start, _, length = line.split()[1][1:].partition(",")
            start = int(start) - (length != "0")
            new, at = new + old[at:start], start
        elif line[0] in " -":
            assert old[at] == line[1:]
            at += 1
        if line[0] in " +":
            new.append(line[1:])
    return new + old[at:]


LINES = st.lists(st.sampled_from(["a", "b", "c", "", "@@"]), max_size=30)


@given(LINES, LINES, st.sampled_from([0, 10_000]))
def test_a_diff_leads_from_the_old_text_to_the_new_even_past_its_budget(old, new, budget):
    differ = Differ()
    differ._pairs_left = budget
    lines = differ.lines(*("".join(f"{line}\n" for line in text) for text in (old, new)))
    assert patched(old, lines) == new


def test_a_long_diff_is_exact_until_the_request_s_budget_is_spent_and_then_says_so():
    old = "".join(f"{number}\n" for number in range(12_000))
    new, differ = f"first\n{old}last\n", Differ()
    assert [line for line in differ.lines(old, new) if line[0] in "+-"] == ["+first", "+last"]
    assert differ.lines(old, new)[0].startswith("(too long to compare")


def test_a_summary_counts_what_it_leaves_out(coding):
    args = {"long": "x" * 201, "list": [1, 2], "map": {"a": 1}} | dict.fromkeys("abcde", 0)
    assert shown(coding, ("post", args)).summary == (
        "post (long [201 characters], list [2 items], map [1 fields], a 0, b 0, c 0 and 2 more)"
    )


@pytest.mark.parametrize(
    ("call", "why"),
    [
        (write_file("a"), ["the mode `ask` asks before a file changes (`accept-edits` does not)"]),
        (("filesystem.read", {"path": "../x"}), ["it is outside the project"]),
        (
            write_file(".env"),
            [
                "env-edit: changes a .env file",
                "it overwrites `.env`",
                "it holds secrets",
            ],
        ),
        (
            ("filesystem.delete", {"path": "/x"}),
            ["it deletes `/x`", "it is outside the project"],
        ),
    ],
)
def test_why_it_is_asked(coding, call, why):
    coding.write(".env", "A=1\n")
    assert list(shown(coding, call).questions[0].why) == why


def test_showing_a_call_does_not_change_it(coding):
    args = APP | {"edits": [{"oldText": "a", "newText": "b"}]}
    coding.run().authorize("filesystem.write", args)
    assert coding.records("decision")[0]["args"] == args
