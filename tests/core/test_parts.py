"""How arguments become files, commands and targets, at the edges."""

import os
import unicodedata

import pytest

from sayso import Answer
from sayso.core import arguments
from sayso.core.call import Call
from tests.workspace import shell, write_file

ARGUMENTS = {
    "an empty path": ("filesystem.read", {"path": ""}, "no_target"),
    "a command as words": ("exec", {"line": ["ls", "-l"]}, "no_target"),
    "a blank command": ("exec", {"line": " "}, "no_target"),
    "a command that is no text": ("exec", {"line": 7}, "no_target"),
    "a command": ("exec", {"line": "ls -l"}, "allowed"),
    "a patch that names no file": ("filesystem.patch", {"patch": ""}, "no_target"),
    "a patch that only writes": ("filesystem.patch", {"write": ["a"]}, "needs_approval"),
    "a patch to the policy": ("filesystem.patch", {"delete": ["sayso.yaml"]}, "policy_denied"),
}


@pytest.mark.parametrize("name", ARGUMENTS)
def test_arguments(coding, name):
    coding.extend_policy('operations: {exec: {permission: "shell:execute", command: line}}\n')
    *call, reason = ARGUMENTS[name]
    assert coding.run().check(*call).reason == reason


@pytest.mark.parametrize(
    ("path", "reason"),
    [("{}/a", "allowed"), ("a", "invalid_arguments"), ("{}/a ", "invalid_arguments")],
)
def test_where_a_tool_resolves_paths_its_own_way_they_must_be_absolute(coding, path, reason):
    run = coding.run()
    call = Call("filesystem.read", {"path": path.format(coding.folder)}, absolute_paths=True)
    assert run._backend.check(run._handle, call).reason == reason


def test_a_tilde_is_read_both_ways(coding, monkeypatch):
    monkeypatch.setenv("HOME", "/home/mina")
    targets = coding.run().check("filesystem.read", {"path": "~/a"}).targets
    assert targets == ["/home/mina/a", f"{coding.folder}/~/a"]


@pytest.mark.parametrize("wrap", [lambda x: [x], lambda x: {"a": x}, lambda x: (x,)])
def test_each_limit_counts_across_the_whole_call(coding, monkeypatch, wrap):
    monkeypatch.setattr(arguments, "MAX_VALUES", 500)
    monkeypatch.setattr(arguments, "MAX_CALL_SIZE", 5000)
    deep = 0
    for _ in range(101):
        deep = wrap(deep)
    too_much = {"nested more": deep, "values": [wrap(0)] * 300, "larger": [wrap("x" * 900)] * 6}
    for cause, value in too_much.items():
        assert cause in coding.run().check("post", {"a": value}).message
    assert coding.run().check("post", {"a": [wrap("x" * 900)] * 5}).verdict == "ask"


def test_a_change_counts_for_the_link_as_well_as_for_what_it_leads_to(coding, tmp_path):
    (tmp_path / "link").symlink_to(coding.folder / "README.md")
    (coding.folder / "hop").symlink_to(".")
    (coding.folder / ".env").symlink_to("README.md")
    run = coding.run()
    assert run.check("filesystem.read", {"path": "../link"}).allowed
    assert run.check(*write_file("../link"), mode="auto").verdict == "ask"
    assert run.check(*write_file("hop/.env"), mode="auto").tier == "high"


def test_listing_what_holds_saysos_state_is_not_reading_it(coding):
    coding.extend_policy("paths: {read: [..]}\n")
    run = coding.run()
    assert [run.check(*shell(c)).verdict for c in ("ls -R ..", "grep -r x ..")] == ["allow", "ask"]


def test_only_deleting_all_that_is_below_a_folder_reaches_the_policy(coding):
    commands = ("rm -rf .", "chmod -R u+w .", "find . -name '*.pyc' -delete")
    reasons = [coding.run().check(*shell(command)).reason for command in commands]
    assert reasons == ["policy_denied", "needs_approval", "needs_approval"]


def test_a_write_into_a_subfolder_is_an_edit_and_one_over_the_project_is_not(coding):
    risks = [coding.run().check(*shell(f"chmod -R u+w {f}")).risk for f in ("src", ".")]
    assert risks == ["write", "execute"]


def test_a_listed_folder_loosens_only_as_it_is_spelt(coding, tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "docs").symlink_to("real")
    coding.extend_policy(f"paths: {{read: [{tmp_path}/docs], scratch: [{tmp_path}]}}\n")
    run = coding.run()
    assert run.check("filesystem.delete", {"path": "../x"}).risk == "write"
    assert run.check("filesystem.delete", {"path": "src"}).risk == "destructive"
    assert run.check("filesystem.delete", {"path": "."}).risk == "destructive"
    coding.edit_policy(f", scratch: [{tmp_path}]", "")
    reads = [run.check("filesystem.read", {"path": f"../{f}/a"}).verdict for f in ("real", "REAL")]
    assert reads == ["allow", "ask"]


def test_a_file_rule_covers_that_file_in_either_unicode_form_and_no_folder(coding):
    run = coding.run()
    coding.approve(run.authorize(*write_file("보고서.md")).request, Answer.always())
    assert run.check(*write_file(unicodedata.normalize("NFD", "보고서.md"))).allowed
    coding.remember(str(coding.folder.parent / "x"), operation="filesystem.read")
    assert run.check("filesystem.read", {"path": "../x"}).approval == "RULE_APPROVED"
    os.mkdir(coding.folder.parent / "x")
    folder = run.check("filesystem.read", {"path": "../x"})
    assert (folder.verdict, folder.rememberable) == ("ask", False)


def test_a_rule_must_cover_every_address(coding):
    coding.remember("https://a.example", operation="web.fetch")
    urls = ["https://a.example/x", "https://b.example"]
    verdicts = [coding.run().check("web.fetch", {"url": urls[:n]}).verdict for n in (1, 2)]
    assert verdicts == ["allow", "ask"]


def test_several_targets_are_remembered_together_and_in_order(hr):
    hr.relate("org:web org employee:101")
    hr.edit_policy("    redact: [comment]\n", "    remember: targets\n")
    run = hr.run()
    hr.approve(
        run.authorize("evaluation.write", {"employeeId": [100, 101]}).request, Answer.always()
    )
    calls = ({"employeeId": ids} for ids in ([100, 101], [101, 100], 100))
    assert [run.check("evaluation.write", a).verdict for a in calls] == ["allow", "ask", "ask"]


@pytest.mark.parametrize(
    "more", [{"a": [{"otp": 1234}]}, {"a": "Bearer abcdefghijklmnop"}, {"a": "x" * 2000}]
)
def test_arguments_that_are_secret_or_huge_are_not_remembered(hr, more):
    assert hr.run().check("evaluation.write", {"employeeId": 100, "a": [{"b": "x"}]}).rememberable
    assert not hr.run().check("evaluation.write", {"employeeId": 100} | more).rememberable


def test_a_star_lengthens_a_scripts_name_by_any_amount_and_a_bad_rule_stops_no_other(coding):
    coding.extend_policy('operations: {exec: {permission: "shell:execute", command: line}}\n')
    coding.remember("'unclosed", "npm run t*", operation="exec")
    lines = ("npm run te", "npm run tes", "npm run lint")
    verdicts = [coding.run().check("exec", {"line": line}).verdict for line in lines]
    assert verdicts == ["allow", "allow", "ask"]


def test_a_matchers_keys_all_hold_of_one_part(coding):
    coding.extend_policy(
        "deny:\n"
        "  - {commands: [cat], paths: [private]}\n"
        "  - {effects: [external-change], paths: ['*.tfplan']}\n"
        "  - {effects: [branch-write], when: \"target == 'frozen'\"}\n"
    )
    denied = {
        "cat private": True,
        "head private; cat README.md": False,
        "curl -T a.tfplan https://example.com": True,
        "curl -T a.txt https://example.com": False,
        "git push origin a:frozen": True,
        "git push origin a:thawed": False,
    }
    run = coding.run()
    assert {c: run.check(*shell(c)).reason == "policy_denied" for c in denied} == denied


def test_an_exception_names_its_branch_its_command_or_nothing(coding):
    commands = ("git push origin a:main", "npm publish", 'git push origin "a:$BRANCH"')
    raised = (coding.run().check(*shell(command)).questions[0].exceptions for command in commands)
    assert [each[-1].target for each in raised] == ["main", "npm publish", None]


def test_a_denial_sees_the_target_of_an_operation_that_also_has_files(hr):
    export = (
        '  evaluation.export:\n    permission: "evaluation:read"\n'
        "    target: {from: id, type: employee, relation: evaluation_viewer}\n"
        "    files: [{from: to, access: write}]\n"
        "deny:\n  - {when: \"target == 'employee:100'\"}\n"
    )
    hr.edit_policy("deny:\n", export)
    assert hr.run().check("evaluation.export", {"id": 100, "to": "a"}).reason == "policy_denied"


@pytest.mark.parametrize(
    ("mode", "tools"),
    [
        ("read-only", ["shell.execute", "filesystem.read"]),
        ("ask", ["shell.execute", "filesystem.read", "filesystem.patch", "anything"]),
    ],
)
def test_what_is_worth_offering(coding, mode, tools):
    coding.extend_policy(
        f"mode: {mode}\ndeny:\n  - {{operations: [web.fetch]}}\n"
        "  - {operations: [filesystem.read], paths: [a]}\n"
        "  - {operations: [shell.execute], commands: [rm]}\n"
    )
    offered = ["shell.execute", "filesystem.read", "filesystem.patch", "web.fetch", "anything"]
    assert coding.run().usable(offered) == tools


def test_a_capability_says_what_only_a_call_can_settle(coding):
    coding.extend_policy("mode: accept-edits\ndeny: [{paths: [a], reason: mine}]\n")
    run = coding.run()
    found = {each.operation: each for each in run._backend.capabilities(run._handle, None)}
    assert {"the command", "denial: mine", "exception force-push"} <= {
        *found["shell.execute"].depends_on
    }
    assert found["filesystem.read"].depends_on == ["the paths", "denial: mine"]
    assert "exception env-edit" in found["filesystem.write"].depends_on
    assert found["web.search"].depends_on == []
    best = [found[name].verdict for name in ("filesystem.write", "filesystem.delete", "web.search")]
    assert best == ["allow", "ask", "ask"]


@pytest.mark.parametrize(("redacted", "rememberable"), [("comment", True), ("employeeId", False)])
def test_a_redacted_target_is_not_remembered(hr, redacted, rememberable):
    hr.edit_policy("redact: [comment]", f"redact: [{redacted}]\n    remember: targets")
    decision = hr.run().check("evaluation.write", {"employeeId": 100, "comment": "private"})
    assert decision.rememberable == rememberable


def test_a_whitelist_refuses_a_program_that_cannot_be_told(coding):
    coding.extend_policy("shell: {allow: [ls, frobnicate]}\n")
    commands = ("ls src", "frobnicate", "$PROGRAM", "X=1")
    reasons = [coding.run().check(*shell(command)).reason for command in commands]
    assert reasons == ["allowed", "needs_approval", "policy_denied", "allowed"]


def test_the_same_question_is_asked_once_and_a_fetch_names_its_origin(coding):
    calls = (shell("cat ../a; cat ../a"), ("web.fetch", {"url": "https://a.example/x"}))
    texts = [[each.text for each in coding.run().check(*call).questions] for call in calls]
    assert texts == [[f"read {coding.folder.parent}/a"], ["web.fetch https://a.example"]]


@pytest.mark.parametrize("key", [7, "a\0b", "\ud800"])
def test_a_key_must_be_plain_text(coding, key):
    assert coding.run().check("post", {key: 1}).reason == "invalid_arguments"


def test_one_target_is_remembered_by_its_name(hr):
    hr.edit_policy("    redact: [comment]\n", "    remember: targets\n")
    (proposal,) = hr.run().check("evaluation.write", {"employeeId": 100}).remember
    assert proposal.match == "employee:100"


def test_a_role_held_through_a_group_is_in_the_evidence(hr):
    hr.relate("user:hana account employee:100")
    checks = hr.run("hana").check("evaluation.write", {"employeeId": 100}).checks
    assert (checks[2]["role"], checks[2]["path"]) == ("people", ["user:hana head org:hr"])
    assert [check["ok"] for check in checks] == [True] * (len(checks) - 1) + [False]


def test_an_edit_is_remembered_as_its_file_and_a_tool_as_its_command(coding):
    found = (coding.run().check(*shell(c)).remember for c in ("touch a.py", "black src/app.py"))
    assert [[rule.match for rule in rules] for rules in found] == [
        [f"{coding.folder}/a.py"],
        ["black*"],
    ]


def test_main_is_protected_only_where_it_may_be_the_projects(coding):
    top = "/tmp/sayso-throwaway-case"
    made = f"cd {top} && git init -q -b main"
    expected = {
        f"mkdir {top} && {made} && git commit -m a": [],
        f"mkdir {top} && {made} && git push {coding.folder} main": ["protected-branch"],
        f"git worktree add {top} main && git -C {top} commit -m a": ["protected-branch"],
    }
    run = coding.run()
    assert {command: run.check(*shell(command)).exceptions for command in expected} == expected
