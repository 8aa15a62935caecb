"""`sayso test`, on policy tests and on OpenFGA store files."""

import pytest

from tests.relations.support import HEADER

POLICY_TESTS = """\
user: ann
agent: assistant
relationships:
  - user:ann account employee:1
tests:
  - {tool: read_evaluation, args: {employeeId: 1, period: 2026-H1}, expect: allow}
  - name: a stranger's
    tool: read_evaluation
    args: {employeeId: 2, period: 2026-H1}
    expect: deny
    reason: not_related
  - {tool: read_evaluation, args: {employeeId: 1, period: 2025-H2}, expect: ask, tier: medium}
  - name: the stored relationships do not count
    user: dana
    tool: read_evaluation
    args: {employeeId: 100, period: 2026-H1}
    expect: deny
"""

MODEL = f"""{HEADER}type user
type doc
  relations
    define owner: [user, user with below]
    define viewer: [user] or owner
condition below(n: int, top: int) {{ n < top }}
"""

STORE = """\
name: Documents
model_file: ./model.fga
tuple_file: ./tuples.csv
tuples:
  - {user: user:cy, relation: owner, object: doc:1, condition: {name: below, context: {top: 3}}}
tests:
  - name: owners
    tuples:
      - {user: user:bob, relation: owner, object: doc:1}
    check:
      - users: [user:ann, user:bob]
        object: doc:1
        assertions: {owner: true, viewer: true}
      - {user: user:cy, object: doc:1, context: {n: 2}, assertions: {viewer: true}}
    list_objects:
      - {user: user:ann, type: doc, assertions: {owner: [doc:1]}}
  - name: a test's tuples are its own
    check:
      - {user: user:bob, objects: [doc:1, doc:2], assertions: {viewer: false}}
"""


def run_store(workspace, text=STORE):
    workspace.write("fga/model.fga", MODEL)
    workspace.write("fga/tuples.csv", "user,relation,object\nuser:ann,owner,doc:1\n")
    return workspace.sayso("test", workspace.write("fga/store.fga.yaml", text))


def test_policy_tests_pass_and_leave_no_trace(hr):
    before = hr.records()
    counts = hr.json("test", hr.write("tests/policy.yaml", POLICY_TESTS))
    assert counts == {"passed": 4, "failed": 0, "skipped": 0, "failures": []}
    assert hr.records() == before


def test_a_failure_says_what_was_expected_and_why(hr):
    hr.write("t.yaml", POLICY_TESTS.replace("not_related", "no_permission"))
    done = hr.sayso("test", "t.yaml")
    assert done.returncode == 1
    assert "yaml:7: a stranger's: expected the reason no_permission, got not_related" in done.stdout
    assert done.stdout.endswith("3 passed, 1 failed, 0 skipped\n")


def test_a_denial_by_error_does_not_pass_by_accident(hr):
    hr.edit_policy("args.period in", "context.period in")
    hr.write("t.yaml", POLICY_TESTS.replace("expect: allow", "expect: deny"))
    assert "it was denied by an error" in hr.sayso("test", "t.yaml").stdout


def test_the_time_of_a_test_reaches_conditions(hr):
    hr.edit_policy("args.period in vars.open_periods", "now < timestamp('2020-01-01T00:00:00Z')")
    call = "tool: read_evaluation, args: {employeeId: 1, period: 2026-H1}"
    tests = f"""
  - {{{call}, now: 2019-12-31T23:59:00Z, expect: allow}}
  - {{{call}, now: 2020-01-01T00:00:00Z, expect: deny, reason: condition_failed}}
"""
    hr.write("t.yaml", POLICY_TESTS.partition("tests:")[0] + "tests:" + tests)
    assert hr.json("test", "t.yaml")["passed"] == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (POLICY_TESTS.replace("reason:", "raeson:"), "t.yaml:11: "),
        (POLICY_TESTS.replace("account", "acount"), "t.yaml:4: the type `employee` has no"),
        (POLICY_TESTS.replace("user: ann\n", ""), "t.yaml:5: this test has no `user`"),
        ("tests: []", "t.yaml:1: `tests` is an empty list"),
        ("version: 1\nmodel_file: hr.fga", "t.yaml: holds no `tests`"),
    ],
    ids=["key", "relationship", "user", "no tests", "a policy"],
)
def test_a_bad_file_is_not_a_failed_test(hr, text, message):
    done = hr.sayso("test", hr.write("t.yaml", text).name)
    assert done.returncode == 2
    assert message in done.stderr


def test_an_openfga_store_needs_no_policy(workspace):
    done = run_store(workspace)
    assert (done.returncode, done.stdout) == (0, "8 passed, 0 failed, 0 skipped\n")


def test_a_failed_assertion_shows_its_path_or_its_error(workspace):
    done = run_store(workspace, STORE.replace("owner: true", "owner: false").replace("n: 2", ""))
    assert done.returncode == 1
    assert "expected false, got true through user:ann owner doc:1" in done.stdout
    assert "needs `n` in the context" in done.stdout
    assert done.stdout.endswith("5 passed, 3 failed, 0 skipped\n")


def test_a_mistyped_tool_does_not_pass_for_a_denial(hr):
    hr.write("t.yaml", "user: dana\nagent: assistant\ntests: [{tool: raed, expect: deny}]\n")
    assert "a tool name that the policy lacks" in hr.sayso("test", "t.yaml").stdout
