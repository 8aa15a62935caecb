"""A question about a write shows the truth, and a yes holds only for the text that was shown."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from sayso.approval.approver import Answer
from sayso.approval.requests import State
from tests.server.conftest import server, shared_server  # noqa: F401
from tests.server.serving import eventually
from tests.workspace import shell, write_file

LINES = "".join(f"line {number} of a long file\n" for number in range(5200))
UNSHOWN = "its text is too large to show, is not UTF-8 text, or cannot be read)"
OVERWRITES = {
    "emptying 3 MB": (
        b"x\n" * 1_500_000,
        "",
        f"(it erases all 3,000,000 bytes of the file: {UNSHOWN}",
    ),
    "replacing 3 MB": (
        b"x\n" * 1_500_000,
        "new\n",
        f"(it replaces all 3,000,000 bytes of the file: {UNSHOWN}\n+new",
    ),
    "a binary file": (b"\x89PNG\0", "", f"(it erases all 5 bytes of the file: {UNSHOWN}"),
    "emptying": (
        b"a\nb\n",
        "",
        "(it empties the file: 2 of 2 lines are removed)\n@@ -1,2 +0,0 @@\n-a\n-b",
    ),
    "one line in 5,200": (
        LINES.encode(),
        LINES.replace("line 0 of", "first of"),
        "@@ -1,4 +1,4 @@\n-line 0 of a long file\n+first of a long file\n"
        + "\n".join(f" line {number} of a long file" for number in (1, 2, 3)),
    ),
}


@pytest.fixture(params=["in process", "through a server"])
def side(request, coding):
    """A run, and the workspace whose store holds its requests."""
    if request.param == "in process":
        return coding.run("mina", "claude", wait=0), coding
    served = request.getfixturevalue("server")
    return served.gate().start("mina", "claude"), served.workspace


@pytest.fixture
def stored(side, monkeypatch):
    monkeypatch.setenv("SAYSO_HOME", str(side[1].home))
    return side[1].project().store.requests


@pytest.mark.parametrize("name", OVERWRITES)
def test_what_an_overwrite_shows(coding, side, stored, name):
    old, new, details = OVERWRITES[name]
    (coding.folder / "data").write_bytes(old)
    assert stored.get(side[0].authorize(*write_file("data", new)).request).details == details


def test_a_long_text_is_shown_to_its_end_under_a_count_of_what_is_lost(coding, side, stored):
    coding.write("data", "old\n")
    details = stored.get(side[0].authorize(*write_file("data", LINES * 3)).request).details
    assert len(details) > 272_000 and details.endswith("\n+line 5199 of a long file")
    assert details.startswith("(lines removed: 1; added: 15,600)\n")


@pytest.mark.parametrize(
    ("shown", "later"),
    [(b"a\n", b"a\nmine\n"), (None, b"mine\n"), (b"\0a", b"\0bb")],
    ids=["text", "a new file", "binary"],
)
def test_a_yes_does_not_erase_what_it_never_showed(coding, side, stored, shown, later):
    (run, keeper), call, file = side, write_file("notes"), coding.folder / "notes"
    if shown:
        file.write_bytes(shown)
    first = run.authorize(*call)
    file.write_bytes(later)
    keeper.approve(first.request)
    second = run.authorize(*call)
    assert (second.verdict, second.request == first.request) == ("ask", False)
    details = stored.get(second.request).details
    assert details.startswith("(asked again") and ("-mine" in details or "all 3 bytes" in details)
    keeper.approve(second.request)
    assert run.authorize(*call).allowed


def test_always_does_not_erase_what_it_never_showed(coding):
    run, call = coding.run(), write_file(coding.write("notes", "a\n"))
    first = run.authorize(*call).request
    coding.write("notes", "a\nmine\n")
    coding.approve(first, Answer.always())
    second = run.authorize(*call)
    assert (second.verdict, coding.records("rule_added")) == ("ask", [])
    coding.approve(second.request, Answer.always())
    assert run.authorize(*call).approval == "RULE_APPROVED"


def test_a_waiting_call_renews_its_card(coding, side, stored):
    (run, keeper), file = side, coding.write("notes", "a\n")
    first = run.authorize(*write_file(file)).request
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(run.authorize, *write_file(file), wait=30)
        eventually(lambda: first in stored.awaited(keeper.project().clock()))
        coding.write("notes", "a\nmine\n")
        eventually(lambda: stored.get(first).state is not State.OPEN)
        renewed = stored.latest(stored.get(first).project, stored.get(first).binding)
        assert "-mine" in renewed.details and stored.get(first).ending == "changed"
        keeper.approve(renewed.id)
        assert waiting.result().allowed


def test_the_terminal_shows_the_end_of_a_long_command_at_once(coding):
    command = "make\n" * 100 + "echo the end"
    terminal = coding.terminal("approve", coding.run().authorize(*shell(command)).request)
    terminal.expect("(?s)more characters are not shown.*\\| echo the end.*Allow")
    terminal.close()


def test_an_approver_is_asked_again(coding):
    def approver(request):
        asked.append(request.details)
        coding.write("notes", "mine\n")
        return Answer.once()

    asked = []
    assert coding.run(approver=approver).authorize(*write_file("notes")).allowed
    assert ["-mine" in each for each in asked] == [False, True]


@pytest.mark.parametrize(
    ("args", "later"),
    [
        ({"content": "x"}, "a\n"),
        ({"content": "x", "append": True}, "a\nmine\n"),
        ({"old_string": "a", "new_string": "b"}, "a\nmine\n"),
    ],
    ids=["saved unchanged", "an append", "an edit"],
)
def test_a_change_that_the_call_leaves_alone_asks_nothing_more(coding, args, later):
    coding.write("notes", "a\n")
    run, call = coding.run(), ("filesystem.write", {"path": "notes", **args})
    coding.approve(run.authorize(*call).request)
    coding.write("notes", later)
    assert run.authorize(*call).allowed
