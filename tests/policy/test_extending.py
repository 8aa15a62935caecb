"""`extends` with further files, and a person's own policy."""

import json

import pytest

from sayso import PolicyError
from sayso.gate.admin.mapping import map_name, map_server
from sayso.gate.admin.trust import Place, accepted_at
from sayso.server.policy_reload import ReloadingPolicy
from tests.hooks.support import InProcess, trust
from tests.workspace import CODING_POLICY, PERSON, finish, shell, write_file

TEAM = "version: 1\nextends: coding\nmax_mode: ask\ndeny:\n  - commands: [ls]\n"
OWN = "version: 1\nextends: [policies/team.yaml]\ndeny:\n  - commands: [pwd]\n"


@pytest.fixture
def team(coding):
    coding.write("policies/team.yaml", TEAM)
    coding.write("sayso.yaml", OWN)
    return coding


def reason(run, command):
    return run.check(*shell(command)).reason


def test_lists_add_up_and_an_edit_below_takes_effect(team):
    run = team.run()
    assert [reason(run, c) for c in ("ls", "pwd", "date")] == ["policy_denied"] * 2 + ["allowed"]
    team.write("policies/team.yaml", TEAM.replace("[ls]", "[date]") + "# edited\n")
    assert [reason(run, c) for c in ("ls", "date")] == ["allowed", "policy_denied"]


def test_a_later_file_wins_and_the_preset_is_always_lowest(team):
    team.write("a.yaml", "extends: policies/team.yaml\nmode: auto\nmax_mode: auto\n")
    team.write("b.yaml", "extends: policies/team.yaml\nmode: ask-all\n")
    team.write("c.yaml", "exceptions: {docs-rules: {tier: medium}}\nsandbox: {required: true}\n")
    team.write(
        "sayso.yaml", "version: 1\nextends: [c.yaml, a.yaml, b.yaml, coding]\nsandbox: true\n"
    )
    policy = team.project().policy()
    assert (policy.mode, policy.max_mode, len(policy.denials)) == ("ask-all", "auto", 1)
    assert policy.exceptions["docs-rules"].tier == "medium" and policy.sandbox.required


def test_a_name_starts_at_the_file_that_gives_it_or_at_home(team, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "company.yaml").write_text("extends: rules.yaml\nmodel_file: company.fga\n")
    (tmp_path / "rules.yaml").write_text("deny: [{commands: [date]}]\n")
    (tmp_path / "company.fga").write_text("model\n  schema 1.1\ntype user\n")
    team.write("policies/team.yaml", "extends: [coding, ~/company.yaml]\n")
    assert reason(team.run(), "date") == "policy_denied"
    assert team.project().policy().model.has_type("user")


@pytest.mark.parametrize(
    ("file", "old", "new", "line", "words"),
    [
        ("policies/team.yaml", "[ls]", "['^ls']", 5, "regular expression"),
        ("sayso.yaml", "[pwd]", "['^pwd']", 4, "regular expression"),
        ("policies/team.yaml", "max_mode", "max_mood", 3, "did you mean `max_mode`"),
        ("policies/team.yaml", "  - commands", "  commands", 4, "must be a list"),
        ("policies/team.yaml", "max_mode: ask", "agents: {x: {scope: [no]}}", 3, "no role or"),
        ("policies/team.yaml", "max_mode: ask", "project: ours", 3, "cannot name the `project`"),
        ("policies/team.yaml", "max_mode: ask", "a: b: c", 3, "not valid YAML"),
        ("policies/team.yaml", TEAM, "", 1, "holds no policy"),
        ("policies/team.yaml", "coding", "codng", 2, "did you mean `coding`"),
        ("policies/team.yaml", "coding", "../sayso.yaml", 2, "team.yaml extends sayso.yaml"),
        ("policies/team.yaml", "coding", "team.yaml", 2, "extend each other"),
        ("sayso.yaml", "team.yaml", "teem.yaml", 2, "teem.yaml cannot be read"),
        ("sayso.yaml", "/team.yaml", "", 2, "not an ordinary file"),
        ("sayso.yaml", "policies", "https://example.com", 2, "fetches nothing"),
        ("sayso.yaml", "policies/team.yaml", "{a: b}", 2, "cannot take"),
    ],
)
def test_a_mistake_is_named_with_its_own_file_and_line(team, file, old, new, line, words):
    team.write(file, (team.folder / file).read_text().replace(old, new))
    with pytest.raises(PolicyError, match=words) as refusal:
        team.gate()
    assert (refusal.value.file, refusal.value.line) == (str(team.folder / file), line)


def test_there_is_a_limit_to_the_files(team):
    for number in range(40):
        team.write(f"{number}.yaml", "version: 1\n")
    for count, loads in ((32, True), (33, False)):
        team.write("sayso.yaml", f"version: 1\nextends: {[f'{n}.yaml' for n in range(count)]}\n")
        if loads:
            team.gate()
        else:
            with pytest.raises(PolicyError, match="at most 32"):
                team.gate()


def test_an_extended_file_is_guarded_accepted_or_not(team):
    assert team.run().check(*write_file("policies/team.yaml")).reason == "policy_denied"
    host = InProcess("claude", team)
    assert host.shell("echo >> policies/team.yaml").verdict == "deny"
    trust(team)
    assert host.shell("rm -r policies").verdict == "deny"


def test_its_text_is_part_of_what_a_person_accepts(team):
    trust(team)
    host = InProcess("claude", team)
    team.write("policies/team.yaml", TEAM.replace("[ls]", "[date]"))
    assert "has changed" in host.start().notice
    assert not host.shell("ls").runs and not host.shell("date").runs
    terminal = team.terminal("trust")
    terminal.expect_exact("[y/N]")
    assert "policies/team.yaml" in terminal.before and "+  - commands: [date]" in terminal.before
    terminal.sendline("y")
    assert finish(terminal)[0] == 0 and host.shell("ls").runs


def test_a_file_beside_the_repository_is_found_from_every_worktree(team, tmp_path):
    (tmp_path / "team.yaml").write_text(TEAM)
    team.write("sayso.yaml", "version: 1\nextends: ../team.yaml\n")
    team.git("add", ".")
    team.git("commit", "-m", "Start")
    team.git("worktree", "add", str(other := tmp_path / "trees" / "other"))
    trust(team)
    host = InProcess("claude", team)
    assert not host.start(cwd=str(other)).notice
    assert [host.shell(each, cwd=str(other)).runs for each in ("ls", "date")] == [False, True]


def test_what_the_first_release_stored_as_accepted_still_opens(coding):
    project, place = coding.project(), Place.of(str(coding.policy))
    stored = {"path": str(coding.policy), "text": CODING_POLICY, "model_file": None}
    with project.store.write():
        project.store.documents.put(*place.key, json.dumps(stored))
        project.store.documents.put(place.owner, f"parsed-{place.key[1]}", '[["a", "b"], {}]')
    assert accepted_at(project.store, place).text == CODING_POLICY
    host = InProcess("claude", coding)
    assert not host.start().notice and host.shell("ls").runs


@pytest.fixture
def personal(coding, tmp_path):
    project = coding.project()
    map_name(project, PERSON, "frob", "read", "program", personal=True)
    map_name(project, PERSON, "mcp__notes__*", "read", "tool", personal=True)
    map_server(project, PERSON, "mcp__time__*", "time", personal=True)
    file = coding.home / "personal.yaml"
    file.write_text(file.read_text() + f"paths: {{read: [{tmp_path}/notes]}}\n")
    return file


def what_runs(run, tmp_path):
    calls = [shell("frob"), shell(f"cat {tmp_path}/notes/a")]
    calls += [("mcp__notes__find", {}), ("mcp__time__convert_time", {})]
    return [run.check(*call).allowed for call in calls]


def test_a_person_s_own_policy_counts_in_each_coding_project(coding, personal, tmp_path):
    assert coding.policy.read_text() == CODING_POLICY
    assert what_runs(coding.run(), tmp_path) == [True] * 4
    coding.policy.unlink()
    host = InProcess("claude", coding)
    assert host.shell("frob").runs
    personal.write_text(personal.read_text().replace("frob: read", "frob: execute"))
    assert host.shell("frob").verdict == "ask"


def test_the_project_s_policy_comes_first(coding, personal, tmp_path):
    coding.extend_policy(
        "shell: {programs: {frob: execute}}\n"
        f"deny: [{{paths: [{tmp_path}/notes]}}, {{operations: ['mcp__time__*']}}]\n"
        "operations: {notes: {tools: ['mcp__notes*'], permission: 'tools:use', target: none}}\n"
    )
    assert what_runs(coding.run(), tmp_path) == [False] * 4
    coding.write("sayso.yaml", CODING_POLICY.replace("unmapped: ask", "unmapped: deny"))
    assert what_runs(coding.run(), tmp_path) == [True, True, False, False]


def test_it_does_not_stop_a_project_from_loading(coding, personal):
    coding.extend_policy("deny: [{operations: ['mcp__time__set_*']}]\n")
    assert coding.run().check("mcp__time__set_clock", {}).reason == "policy_denied"


def test_it_never_counts_on_a_server_or_for_an_application(coding, personal):
    served = ReloadingPolicy(coding.project()).current()
    assert not served.readable[0].text.endswith("notes") and not served.servers
    personal.write_text("not: [even YAML")
    coding.write("sayso.yaml", "version: 1\nunmapped: ask\n")
    assert not coding.project().policy().operations


def test_an_agent_can_neither_read_nor_change_it(coding, personal):
    run = coding.run()
    assert run.check(*write_file(personal)).reason == "policy_denied"
    assert reason(run, f"cat {personal}") == "policy_denied"


def test_it_holds_only_maps_and_paths(coding, personal):
    personal.write_text("version: 1\nmode: auto\n")
    with pytest.raises(PolicyError, match=r"personal\.yaml:2: .*unknown key `mode`"):
        coding.gate()
    refused = InProcess("claude", coding).shell("ls")
    assert refused.verdict == "deny" and "personal.yaml:2" in refused.reason
