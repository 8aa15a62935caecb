"""What one project does with its rules leaves another's calls alone."""

import pytest

from sayso.approval import rule_book
from sayso.base.errors import InputError
from sayso.gate.admin.rules import add_rules
from tests.company.company import WRITE
from tests.workspace import PERSON


def add(project, number):
    draft = {"operation": WRITE[0], "match": f'{{"employeeId":{number}}}', "user": "dana"}
    add_rules(project, [draft], PERSON, "test")


def test_a_decision_stands_until_its_own_project_s_rules_change(company):
    rules = company.home.store.rules
    add(company["hr"], 1)
    index = rules.index("hr")
    add(company["sales"], 2)
    assert rules.stands("hr", index)
    add(company["hr"], 3)
    assert not rules.stands("hr", index)


def test_rules_never_grow_past_what_can_be_read(company, monkeypatch):
    add(company["hr"], 1)
    monkeypatch.setattr(rule_book, "MAX_RULES_BYTES", 500)
    with pytest.raises(InputError, match="no room"):
        add(company["sales"], 2)
    assert len(company.home.store.rules.entries()) == 1
    assert not company.records("sales", "rule_added")
