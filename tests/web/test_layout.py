"""How a diff, a relation path and a long command are cut up for drawing."""

import pytest

from sayso.audit.headings import whole_summary
from sayso.server.web.diffs import diff_lines
from sayso.server.web.steps import chains_of

DIFFS = {
    "a changed word": (["-a = 1;", "+a = 22;"], ["1", "22"]),
    "an insertion that repeats its neighbour": (["-aa", "+aaa"], ["", "a"]),
    "nothing shared": (["-abc", "+xyz"], ["", ""]),
    "lines that do not pair up": (["-a1", "+a2", "+a3"], ["", "", ""]),
}


@pytest.mark.parametrize("name", DIFFS)
def test_a_diff_keeps_its_text_and_marks_what_changed(name):
    texts, changed = DIFFS[name]
    lines = diff_lines(texts)
    assert [line.start + line.changed + line.end for line in lines] == texts
    assert [line.changed for line in lines] == changed


def test_a_path_runs_from_the_user_through_groups_and_splits_where_two_things_are_needed():
    path = ["user:dana signer doc:1", "group:hr#member viewer doc:1", "user:dana member group:hr"]
    assert [(chain.start, chain.hops) for chain in chains_of(path)] == [
        ("user:dana", [("member", "group:hr"), ("viewer", "doc:1")]),
        ("user:dana", [("signer", "doc:1")]),
    ]


def test_a_heading_that_an_earlier_release_cut_gets_its_end_back():
    command = f"echo {'x' * 2000}; rm -rf src"
    old = {
        "summary": f"$ {command[:1000]}… [1,017 more characters]",
        "checks": [{"parts": [{"part": "echo"}, {"part": "rm -rf src"}]}],
    }
    assert whole_summary(old | {"args": {"command": command}}) == f"$ {command}"
    look_alike = {"note": f"{command[:1000]}; ls", "command": command}
    assert whole_summary(old | {"args": look_alike}).endswith("last part is: rm -rf src")
