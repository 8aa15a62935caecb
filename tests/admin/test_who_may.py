"""gate/admin checks who asks, so no page or command has to."""

import time

import pytest

from sayso.approval.requests import Person
from sayso.base.errors import InputError, RefusedError
from sayso.base.terms import Mode
from sayso.gate.admin import grants, keys, mode, people, retention, rules, runs
from sayso.gate.admin.records import Filter, RecordReader
from sayso.gate.home import Home
from tests.workspace import PERSON, shell

MINA, JOON = Person("mina", "web"), Person("joon", "web")
MAKE = {"operation": "shell.execute", "match": "make"}
FOR_MANAGERS = {
    "set the mode": lambda project, who: mode.set_mode(project, who, Mode.AUTO),
    "make a key": lambda project, who: keys.make_key(project, "other", who),
    "list keys": keys.live_keys,
    "revoke a key": lambda project, who: keys.revoke_key(project, "app", who),
    "make a link": lambda project, who: people.make_link(project, who, "dana", 60),
    "list people": lambda project, who: people.known_people(Home.of(project), who),
    "remove a person": lambda project, who: people.remove_person(project, who, "sam"),
    "prune": lambda project, who: retention.prune(project, time.time() - 60, who),
    "verify": lambda project, who: RecordReader(project, who).verify(),
    "a rule for anybody": lambda project, who: rules.add_rules(project, [MAKE], who, "test"),
    "a rule for all projects": lambda project, who: rules.add_rules(
        project, [MAKE | {"user": who.name, "all_projects": True}], who, "test"
    ),
}


@pytest.fixture
def project(workspace):
    workspace.write("sayso.yaml", "version: 1\nextends: coding\nagents: {lead: {leader: true}}\n")
    workspace.edit_policy("{leader", '{scope: ["shell:execute"], lifetime: 1h, leader')
    return workspace.project()


@pytest.mark.parametrize("change", FOR_MANAGERS)
def test_signing_in_does_not_make_somebody_a_manager(project, workspace, change):
    keys.make_key(project, "app", PERSON)
    people.make_link(project, PERSON, "sam", 60)
    before = workspace.records()
    with pytest.raises(RefusedError, match=r"only for (those who run this gate|the project's a)"):
        FOR_MANAGERS[change](project, MINA)
    assert workspace.records() == before
    FOR_MANAGERS[change](project, PERSON)


@pytest.mark.parametrize("match", ["rm -rf dist", "frobnicate", "git push --force*"])
def test_p5_no_caller_can_add_a_rule_that_may_not_be_one(project, match):
    with pytest.raises(RefusedError, match="was not added"):
        rules.add_rules(project, [MAKE, MAKE | {"match": match}], PERSON, "test")
    assert rules.known_rules(project) == []


def test_a_rule_for_a_whole_program_is_told_its_subcommands(project):
    with pytest.raises(RefusedError, match=r"These can be rules: .*npm ci \*"):
        rules.add_rules(project, [MAKE | {"match": "npm *"}], PERSON, "test")


def test_a_rule_is_seen_and_removed_only_by_its_own_person(project):
    home = Home.of(project)
    (rule,) = rules.add_rules(project, [MAKE | {"user": "mina"}], MINA, "test")
    assert rules.listed_rules(home, JOON) == []
    with pytest.raises(InputError, match="there is no rule"):
        rules.remove_rule(home, rule.id, JOON)
    assert rules.remove_rule(home, rule.id, MINA).rule == rule


def test_a_grant_is_seen_and_revoked_only_by_its_maker(project):
    made = grants.make_grant(project, MINA, "lead", ["same-branch"], "x/*", time.time() + 60)
    assert (grants.grants_of(project, JOON), grants.grants_of(project, PERSON)) == ([], [made])
    with pytest.raises(RefusedError, match="there is no grant"):
        grants.revoke_grant(project, made.id, JOON)
    assert grants.revoke_grant(project, made.id, MINA).revoked


def test_runs_and_records_are_a_person_s_own(project, workspace):
    run = workspace.run("mina")
    record = run.authorize(*shell("ls")).id
    assert RecordReader(project, MINA).get(record)["user"] == "mina"
    theirs = RecordReader(project, JOON)
    assert (theirs.get(record), [*theirs.export(Filter(user="mina"))]) == (None, [])
    assert runs.live_runs(project, JOON) == []
    with pytest.raises(RefusedError, match="no such run"):
        runs.end_run_by_id(project, JOON, run.id)
    runs.end_run_by_id(project, MINA, run.id)
    assert run.authorize(*shell("ls")).reason == "run_ended"


def test_a_change_takes_the_locks_of_the_projects_that_it_touches(project, monkeypatch):
    home, write, locks = Home.of(project), project.store.write, []
    rules.add_rules(project, [MAKE], PERSON, "test")
    people.make_link(project, PERSON, "sam", 60)

    def noting(lock=None):
        locks.extend([] if project.store.database.is_writing() else [lock])
        return write(lock)

    monkeypatch.setattr(project.store, "write", noting)
    rules.widen_rule(home, "1", PERSON)
    assert rules.remove_rule(home, "1", PERSON).all_projects
    people.remove_person(project, PERSON, "sam")
    assert (locks, rules.known_rules(project)) == ([project.name, project.name, None], [])
