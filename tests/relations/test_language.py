"""Models as people type them, and what they are told when one does not load."""

import pytest

from sayso.base.errors import InputError
from sayso.relations.language import MAX_MODEL_LENGTH, parse_model
from tests.relations.support import HEADER, HR, graph_of

DOC = f"{HEADER}type user\ntype doc\n  relations\n    define owner: [user]\n"

FAULTS = {
    "define a: [usr]": "there is no type `usr`",
    "define a: ownr": "no relation `ownr`",
    "define a [user]": "expected `:`",
    "define a: [user:dana]": "ids belong in relationships",
    "define a: [user] or owner and owner": "two ways",
    "define a: owner or [user]": "only come first",
    "define a: a": "runs in a circle",
    "define a: owner from owner": "no type that `owner` leads to",
    "define a: [user with late]": "no condition `late`",
    "define owner: [user]": "defined twice",
    "define a: " + "(" * 5000: "nested more than",
}


@pytest.mark.parametrize("line", FAULTS, ids=lambda line: line[:40])
def test_a_fault_gives_its_file_line_cause_and_fix(line):
    with pytest.raises(InputError) as caught:
        parse_model(f"{DOC}    {line}\n", "sayso.yaml", first_line=11)
    assert str(caught.value).startswith("sayso.yaml:17: ")
    assert FAULTS[line] in str(caught.value)
    assert caught.value.fix


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + HR.replace("\n", "\r\n"),
        HR.replace("  ", "\t"),
        HR.replace(" ", "\u00a0"),
        HR.replace("\n", "  # a note\n\n").strip(),
        HR.replace("1.1", "1.2"),
    ],
    ids=["windows", "tabs", "pasted from a page", "comments", "schema 1.2"],
)
def test_other_ways_of_saving_a_model(text):
    rows = ("org:a org employee:1", "user:ann head org:a")
    assert graph_of(text, rows).check("user:ann", "evaluation_viewer", "employee:1") == rows


def test_a_model_past_the_limit_is_refused():
    with pytest.raises(InputError, match="longer than the limit"):
        parse_model(HR + "#" * MAX_MODEL_LENGTH)
