"""A slip on the command line is refused or pointed out, and never passes in silence."""

import pytest
from click.testing import CliRunner

from sayso.cli.main import sayso


@pytest.fixture
def as_person(monkeypatch):
    monkeypatch.setattr("sayso.cli.person.why_no_person", lambda: None)
    return lambda *words: CliRunner().invoke(sayso, words)


@pytest.mark.parametrize("option", ["--user", "--agent", "--for"])
def test_an_empty_option_makes_no_wider_rule(coding, as_person, option):
    assert as_person("rules", "add", "make", option, "").exit_code == 2
    assert not coding.rules_file.exists()


def test_a_row_that_a_lookup_hides_is_pointed_out(hr, as_person):
    hr.extend_policy('lookups: {employee: {url: "http://localhost/{id}"}}\n')
    assert "looks up" in as_person("relations", "add", "user:a", "account", "employee:1").stderr
    assert as_person("relations", "add", "user:a", "head", "org:a").stderr == ""


def test_a_launch_below_a_run_is_for_that_run_s_user(hr, as_person, monkeypatch):
    monkeypatch.setattr("sayso.cli.runs._run_to_its_end", lambda *_: 0)
    assert as_person("launch", "--run", hr.run().token, "agent").exit_code == 0
