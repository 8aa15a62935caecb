"""P10: a pattern or a condition works as its author meant, or stops the load with the fix."""

import fnmatch
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso import PolicyError
from sayso.base.reading import parse_yaml
from sayso.gate.analysis.policy_tests import run_policy_tests
from sayso.policy.conditions import PolicyCondition
from sayso.policy.loading import PolicyText
from sayso.policy.patterns import PathPattern
from tests.workspace import CODING_POLICY, HR_POLICY, shell

NBSP, EN, EM, ZERO = "\u00a0", "\u2013", "\u2014", "\u200b"


def curly(text):
    return f"\u201c{text}\u201d"


def loaded(text):
    return PolicyText("sayso.yaml", text).compile()


# The pattern, what it must deny, and the nearest thing that it must not.
PATHS = [
    ("pay20[0-9][0-9].csv", "hr/PAY2024.csv", "hr/pay20xx.csv"),
    ("pay[[:digit:]].csv", "pay1.csv", "payx.csv"),
    ("pay[^0-9].csv", "payx.csv", "pay1.csv"),
    ("*.{csv,xlsx}", "hr/pay.xlsx", "hr/pay.txt"),
    ("*.{csv, xlsx}", "hr/pay.xlsx", "hr/pay.txt"),
    ("{hr,legal}/q{1..4}/**", "legal/q3/a", "legal/q5/a"),
    ("*.csv, *.xlsx", "pay.xlsx", "pay.txt"),
    ("$HOME/x/**", "~/x/a", "~/y/a"),
    ("${HOME}/x", "~/x/a", "x/a"),
    ("/payroll", "payroll/a", "src/payroll/a"),
    ("/payroll", "/payroll/a", "/srv/payroll/a"),
    ("//payroll", "/payroll/a", "payroll/a"),
    ("payroll/** ", "payroll/a", "payrolls/a"),
    (f"{NBSP}payroll{ZERO}", "payroll/a", "payrolls/a"),
    (curly("payroll/**"), "payroll/a", "payrolls/a"),
    (f"pay{NBSP}slips", "pay slips/a", "payslips/a"),
    (f"pay{EN}2024.csv", "pay-2024.csv", "pay2024.csv"),
    ("hr\\payroll", "hr/payroll/a", "hr/a"),
    ("pay\\ slips", "pay slips/a", "pay/a"),
    ("hr/**.csv", "hr/old/pay.csv", "pay.csv"),
    ("hr/*//./pay", "hr/old/pay", "hr/pay"),
    # Names that really are spelled so.
    ("app/[id]/page.tsx", "app/[id]/page.tsx", "app/id/page.tsx"),
    ("app/[...slug]/*.tsx", "app/[...slug]/page.tsx", "app/slug/page.tsx"),
    ("routes/$id.tsx", "routes/$id.tsx", "routes/id.tsx"),
    ("{{cookiecutter.name}}", "{{cookiecutter.name}}/a", "cookiecutter.name/a"),
    ("{a,b}.txt", "{a,b}.txt", "c.txt"),
    (f"Pay {EN} Mina\u2019s.csv ", f"Pay {EN} Mina\u2019s.csv", "Pay.csv"),
    ("Kim, Mina.pdf", "Kim, Mina.pdf", "Kim"),
    ("~$*.docx", "~$pay.docx", "pay.docx"),
]
COMMANDS = [
    ("git diff:*", "git diff HEAD", "git difftool"),
    ("git:*", "git status", "ls"),
    ("Bash(git diff:*)", "git diff", "git log"),
    ("npm run db:*", "npm run db:drop", "npm run dbx"),
    (curly("git diff*"), "git diff", "git log"),
    (f"git{NBSP}diff ", "git diff", "git log"),
    (f"git push {EN}force", "git push --force", "git push"),
    (f"git push {EM}force{EN}with{EN}lease", "git push --force-with-lease", "git push"),
    (f"rm {EN}rf", "rm -f -r x", "rm x"),
    (f"git commit -m {curly('wip now')}", "git commit -m 'wip now'", "git commit -m done"),
    ("terraform {apply,destroy}", "terraform destroy", "terraform plan"),
    ("git push.*", "git push", "git log"),
    ("git push ...", "git push origin", "git log"),
    ("ls ~/x", "ls $HOME/x", "ls x"),
    ("ls $HOME", "ls ~/", "ls ~/x"),
    ("psql -c 'a; b'", "psql -c 'a; b'", "psql -c a"),
    (f"echo a{EN}b", f"echo a{EN}b", "echo ab"),
]
BRANCHES = [
    (curly("release/*"), "release/1"),
    (f"release{EN}*", "release-1"),
    (f"prod{NBSP}", "prod"),
    ("refs/heads/prod", "prod"),
    ("origin/prod", "prod"),
    ("release/", "release/1"),
    ("v[0-9]", "v2"),
    ("{prod,stage}", "stage"),
    ("prod, stage", "stage"),
]


@pytest.fixture
def denying(workspace):
    def run(key, pattern):
        entry = json.dumps([{key: [pattern]}], ensure_ascii=False)
        workspace.write("sayso.yaml", f"{CODING_POLICY}deny: {entry}\n")
        return workspace.run()

    return run


@pytest.mark.parametrize(("pattern", "denied", "near"), PATHS)
def test_p10_a_path_is_denied_as_its_author_meant(denying, pattern, denied, near):
    run = denying("paths", pattern)
    assert run.check("filesystem.read", {"path": denied}).reason == "policy_denied"
    assert run.check("filesystem.read", {"path": near}).verdict != "deny"


@pytest.mark.parametrize(("pattern", "denied", "near"), COMMANDS)
def test_p10_a_command_is_denied_as_its_author_meant(denying, pattern, denied, near):
    run = denying("commands", pattern)
    assert run.check(*shell(denied)).reason == "policy_denied"
    assert run.check(*shell(near)).verdict != "deny"


@pytest.mark.parametrize(("pattern", "branch"), BRANCHES)
def test_p10_a_branch_is_protected_as_its_author_meant(pattern, branch):
    listed = json.dumps({"protected": [pattern]})
    protected = loaded(f"{CODING_POLICY}branches: {listed}\n").protected_branches
    assert branch in protected and "feature/x" not in protected


def test_exceptions_and_listed_folders_and_programs_are_read_alike(coding, tmp_path):
    coding.extend_policy(
        "exceptions: {pay: {tier: medium, paths: ['*.{csv,xlsx}']}}\n"
        f"paths: {{read: ['{tmp_path}/{{a,b}} ']}}\n"
        f"shell: {{allow: ['git:*', {curly('cat')}]}}\n"
    )
    run = coding.run()
    assert run.check(*shell("cat pay.xlsx")).tier == "medium"
    assert run.check(*shell(f"cat {tmp_path}/b/x && git status")).allowed
    assert run.check(*shell(f"cat {tmp_path}/c/x")).verdict == "ask"
    assert run.check(*shell("ls")).reason == "policy_denied"


def test_a_search_from_above_reaches_a_folder_named_from_the_root(denying, workspace):
    workspace.write("payroll/a", "x")
    assert denying("paths", "/payroll").check(*shell("grep -r x .")).reason == "policy_denied"


def test_a_folder_listed_from_the_wrong_root_stops_the_load(workspace):
    workspace.write("sayso-build/a", "")
    workspace.write("sayso.yaml", CODING_POLICY + "paths: {scratch: [/sayso-build]}\n")
    with pytest.raises(PolicyError, match="leave out the first slash"):
        workspace.gate()


def test_a_denial_may_name_the_tool_instead_of_its_operation(hr):
    hr.edit_policy("deny:\n", "deny:\n  - operations: ['read_eval*']\n")
    call = "read_evaluation", {"employeeId": 100, "period": "2026-H1"}
    assert hr.run().check(*call).reason == "policy_denied"


CODING_SLIPS = [
    ("deny: [{paths: ['$PROJECT/x']}]", "holds a variable"),
    ("deny: [{paths: ['%USERPROFILE%\\x']}]", "holds a variable"),
    ("deny: [{paths: ['~mina/x']}]", "named user's home"),
    ("deny: [{paths: ['!public']}]", "cannot make an exception"),
    ("deny: [{paths: ['.*\\.csv']}]", "regular expression"),
    ("deny: [{paths: ['*.(csv|xlsx)']}]", "regular expression"),
    ("deny: [{paths: ['Read(./.env)']}]", "only the path inside"),
    ("deny: [{paths: ['*.{csv,xlsx']}]", "does not close it"),
    ("deny: [{paths: ['{1..9999}']}]", "more than 256"),
    ("deny: [{paths: [' ']}]", "names nothing"),
    ("deny: [{commands: ['^git push']}]", "regular expression"),
    ("deny: [{commands: ['curl*|sh']}]", "operator"),
    ("deny: [{commands: ['git push <remote>']}]", "operator"),
    ("deny: [{commands: ['CI=1 make deploy']}]", "start at the program"),
    ("deny: [{commands: ['$ git push']}]", "start at the program"),
    ("deny: [{commands: ['curl, wget']}]", "an entry of its own"),
    ("deny: [{operations: ['filesytem.*']}]", "fits no operation"),
    ("deny: [{operations: [web.fetch], paths: [x]}]", "no call of `web.fetch`"),
    ("deny: [{operations: [filesystem.write], commands: [rm]}]", "no call of"),
    ("deny: [{commands: [git], when: \"args.cmd == 'x'\"}]", "has no argument `cmd`"),
    ("deny: [{when: \"agent == 'agent:claude'\"}]", "write 'claude'"),
    ("deny: [{when: \"agent == 'claude*'\"}]", "startsWith('claude')"),
    ("exceptions: {x: {tier: low, paths: ['^secrets']}}", "regular expression"),
    ("branches: {protected: ['release/.*']}", "cannot match a branch"),
    ("paths: {read: ['$GOPATH/pkg']}", "holds a variable"),
    ("shell: {allow: [git status]}", "write it like `git`"),
    ("shell: {allow: [/usr/bin/git]}", "write it like `git`"),
]


@pytest.mark.parametrize(("line", "words"), CODING_SLIPS)
def test_p10_a_pattern_that_can_match_nothing_stops_the_load(line, words):
    with pytest.raises(PolicyError, match=re.escape(words)) as refusal:
        loaded(f"{CODING_POLICY}{line}\n")
    assert refusal.value.line == CODING_POLICY.count("\n") + 1 and refusal.value.fix


def with_denial(when, operation="evaluation.read"):
    entry = json.dumps({"operations": [operation], "when": when})
    text = HR_POLICY.replace("deny:\n", f"deny:\n  - {entry}\n")
    return text.replace("vars:\n", "vars:\n  blocked: ['user:mina']\n  caps: {asistant: 1}\n")


@pytest.mark.parametrize(
    ("when", "words"),
    [
        ("user == 'user:mina'", "write 'mina'"),
        ("'user:mina' != user", "write 'mina'"),
        ("user in ['dana', 'user:mina']", "write 'mina'"),
        ("user in vars.blocked", "write 'mina'"),
        ("user.startsWith('user:m')", "write 'm'"),
        ("user == 'org:hr#manager'", "use a role"),
        ("user == 'mina '", "stray space"),
        ("agent == 'asistant'", "did you mean `assistant`"),
        ("[1].exists(n, agent in ['Lead'])", "did you mean `lead`"),
        ("vars.caps[agent] > 0", "did you mean `assistant`"),
        ("vars['bloked'] == 1", "did you mean `blocked`"),
        ("has(args.perod)", "did you mean `period`"),
        ("args['perod'] == 'x'", "did you mean `period`"),
        ("target == '100'", "write it like `employee:100`"),
        ("target in ['employe:100']", "write it like `employee:100`"),
    ],
)
def test_p10_a_condition_that_can_never_hold_stops_the_load(when, words):
    with pytest.raises(PolicyError, match=re.escape(words)):
        loaded(with_denial(when))


@pytest.mark.parametrize(
    ("when", "operation"),
    [
        ("user == 'mina' && agent == 'assistant' && target == 'employee:1'", "evaluation.read"),
        ("['a'].exists(user, user == 'user:mina')", "evaluation.read"),
        ("args.period == \"user == 'user:mina' // args.nothing\"", "evaluation.read"),
        ("has(args.anything)", "evaluation.*"),
    ],
)
def test_a_condition_that_can_hold_loads(when, operation):
    assert loaded(with_denial(when, operation)).denials[0].matcher.conditions


def test_an_operation_s_own_condition_is_held_to_its_input():
    with pytest.raises(PolicyError, match="did you mean `period`"):
        loaded(HR_POLICY.replace("args.period in vars", "args.perod in vars"))


READ = {"tool": "read_evaluation", "args": {"employeeId": 200, "period": "2026-H1"}}


@pytest.mark.parametrize(
    ("test", "words"),
    [
        ({}, ""),
        ({"args": {"employeeId": "x", "period": "2026-H1"}}, ""),
        ({"tool": "evaluation.compare", "args": {"items": []}}, ""),
        ({"args": {"employeId": 100, "period": "2026-H1"}, "reason": "invalid_arguments"}, ""),
        ({"args": {"employeId": 100, "period": "2026-H1"}}, "missing or unknown argument"),
        ({"tool": "evaluation.compare", "args": {"items": [{"ids": 1}]}}, "`items[].id`"),
        ({"tool": "evaluation.compare", "args": {"items": [{"id": 100}], "tiket": 1}}, "`ticket`"),
        ({"agent": "asistant"}, "did you mean `assistant`"),
    ],
)
def test_p10_a_policy_test_does_not_pass_on_a_misspelling(hr, test, words):
    hr.edit_policy("deny:\n", "deny:\n  - {operations: ['*.compare'], when: '!has(args.ticket)'}\n")
    rows = [{"user": "user:dana", "relation": "account", "object": "employee:100"}]
    tests = [{"user": "dana", "agent": "assistant", "expect": "deny"} | READ | test]
    text = json.dumps({"relationships": rows, "tests": tests})
    (outcome,) = run_policy_tests(parse_yaml(text, str(hr.folder / "tests.yaml")), None)
    assert outcome.status == ("failed" if words else "passed") and words in outcome.detail


def test_policy_tests_may_go_back_and_forth_in_time(hr):
    hr.edit_policy("args.period in vars.open_periods", "now < timestamp('2020-01-01T00:00:00Z')")
    rows = [{"user": "user:dana", "relation": "account", "object": "employee:200"}]
    times = {"2040-01-01T00:00:00Z": "deny", "2019-01-01T00:00:00Z": "allow", None: "deny"}
    tests = [READ | {"now": now, "expect": verdict} for now, verdict in times.items()]
    text = json.dumps({"user": "dana", "agent": "assistant", "relationships": rows, "tests": tests})
    outcomes = run_policy_tests(parse_yaml(text, str(hr.folder / "tests.yaml")), None)
    assert [outcome.status for outcome in outcomes] == ["passed"] * 3


@pytest.mark.parametrize(
    "source",
    ["args.a == 1 && user == 'x'", "args.a == 1 && size(args) == 1", "args.a == args['b']"],
)
def test_a_kept_result_is_never_that_of_other_inputs(source):
    condition = PolicyCondition(source, {})
    first = {"a": 1} if "size" in source else {"a": 1, "b": 1}
    assert condition.holds(first, "x", "", "", 0, {})
    assert not condition.holds({"a": 1, "b": 2}, "y", "", "", 0, {})


NAMES = st.lists(st.sampled_from(["a", "b", "ab"]), min_size=1, max_size=6)


@given(
    st.lists(st.sampled_from(["a", "b", "*", "?", "[ab]b", "**"]), min_size=1, max_size=5), NAMES
)
def test_a_path_glob_agrees_with_trying_every_split(globs, names):
    def fits(globs, names):
        if not globs:
            return True
        if globs[0] == "**":
            return any(fits(globs[1:], names[at:]) for at in range(len(names) + 1))
        return (
            bool(names) and fnmatch.fnmatchcase(names[0], globs[0]) and fits(globs[1:], names[1:])
        )

    pattern = PathPattern("/" + "/".join(globs))
    covered = pattern.covers("/" + "/".join(names), pattern.start("", ""), any_case=False)
    assert covered == fits(globs, names)


def test_a_glob_of_many_stars_comes_to_an_end():
    pattern = PathPattern("/" + "**/a*a*a*a*a*a*a*a*/" * 20 + "b")
    assert not pattern.covers("/" + "/".join(["a" * 40] * 100), "/", any_case=True)


@pytest.mark.parametrize("name", ["cluade", "Claude", "claude", "claude2", "coder"])
def test_where_any_agent_is_allowed_a_near_miss_is_warned_of(coding, caplog, name):
    coding.extend_policy(f"deny: [{{when: \"agent == '{name}'\"}}]\n")
    coding.gate()
    assert ("Did you mean `claude`" in caplog.text) == (name in ("cluade", "Claude"))
