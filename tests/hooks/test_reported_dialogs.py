"""What the report makes of a host's own dialog."""

from tests.learning.test_report import reports


def test_a_dialog_is_reported_by_how_it_ended(claude):
    claude.start()
    assert claude.shell("rm README.md").verdict == "ask"
    claude.then()
    assert claude.shell("rm -rf src").verdict == "ask"
    claude.event("UserPromptSubmit", prompt="no, leave that")
    [found] = reports()
    assert ([each.name for each in found.files], found.blocked) == (["README.md"], [])
    assert [each.text for each in found.refused] == ["$ rm -rf src"]
