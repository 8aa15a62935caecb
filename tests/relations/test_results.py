"""What is left of a tool's result: items, fields, kept fields and denied targets."""

import pytest

from sayso import Denied
from sayso.base.errors import PolicyError

POLICY = """\
version: 1
model: |
  model
    schema 1.1
  type user
  type doc
    relations
      define reader: [user]
  type employee
    relations
      define pay_viewer: [user]
      define viewer: [user] or pay_viewer
roles:
  staff: {members: ["user:*"], permissions: [hr]}
agents:
  assistant: {scope: [hr]}
operations:
  read: {permission: hr, risk: read, target: {from: id, type: employee, relation: viewer}}
  pay: {permission: hr, risk: read, target: {from: id, type: employee, relation: pay_viewer}}
  fire: {permission: hr, risk: write, target: {from: id, type: employee, relation: viewer}}
  tool:
    permission: hr
    risk: read
    redact: [pin]
    target: TARGET
    results: RESULTS
"""
HITS = "items: hits, id: id, type: employee, relation: viewer"
ONE = "{from: id, type: employee, relation: viewer}"
PAY = "fields: {salary: pay_viewer}"
PAID, PEER, STRANGER = ({"id": number, "salary": 10} for number in (1, 2, 3))


@pytest.fixture
def filtered(workspace):
    """dana sees employee 1 with their pay, 2 without it, and not 3."""

    def filtered(results, result, args=None, deny=""):
        policy = POLICY.replace("TARGET", ONE if args and "id" in args else "none")
        workspace.write("sayso.yaml", policy.replace("RESULTS", results) + f"deny: [{deny}]\n")
        workspace.relate("user:dana pay_viewer employee:1", "user:dana viewer employee:2")
        workspace.relate("user:dana reader doc:a")
        run, before = workspace.run(), repr(result)
        decision = run.authorize("tool", args)
        assert decision.allowed, decision.message
        try:
            return run.filter(decision, result)
        except Denied:
            return workspace.records("result_withheld")[-1]["cause"]
        finally:
            assert repr(result) == before

    return filtered


CASES = {
    "a field goes without its relation": (
        f"{{{HITS}, {PAY}}}",
        {"hits": [PAID, PEER, STRANGER], "total": 3},
        {"hits": [PAID, {"id": 2}]},
    ),
    "nested fields, in any case or shape": (
        f"{{{HITS}, fields: {{pay.base: pay_viewer, 'jobs[].salary': pay_viewer}}}}",
        {
            "hits": [
                {"id": 2, "pay": {"Base": 1, "unit": "EUR"}, "jobs": [{"salary": 1, "year": 9}]},
                {"id": 2, "pay": '{"base": 1}', "jobs": {"salary": 1}},
                {"id": 2, "pay": [{"base": 1}], "jobs": None},
            ]
        },
        {
            "hits": [
                {"id": 2, "pay": {"unit": "EUR"}, "jobs": [{"year": 9}]},
                {"id": 2, "pay": None, "jobs": {}},
                {"id": 2, "pay": [{}], "jobs": None},
            ]
        },
    ),
    "kept fields, where they are present": (
        f"{{{HITS}, keep: [page.next, more]}}",
        {"hits": [STRANGER], "page": {"next": "c2", "total": 9}},
        {"hits": [], "page": {"next": "c2"}},
    ),
    "two lists": (
        f"[{{{HITS}}}, {{items: also.docs, id: key, type: doc, relation: reader}}]",
        {"hits": [PAID, STRANGER], "also": {"docs": [{"key": "a"}, {"key": "b"}], "n": 2}},
        {"hits": [PAID], "also": {"docs": [{"key": "a"}]}},
    ),
    "one of two lists is missing": (
        f"[{{{HITS}}}, {{items: docs, id: key, type: doc, relation: reader}}]",
        {"hits": [PAID]},
        "the result has no list at `docs`",
    ),
    "two entries for one list, where one hides the other's id": (
        f"[{{{HITS}, fields: {{doc: pay_viewer}}}},"
        " {items: hits, id: doc, type: doc, relation: reader}]",
        {"hits": [{"id": 2, "doc": "a"}, {"id": 1, "doc": "b"}, {"id": 3, "doc": "a"}]},
        {"hits": [{"id": 2}]},
    ),
    "the result itself, by its own id": (
        f"{{id: id, type: employee, relation: viewer, {PAY}}}",
        PEER | {"name": "Bo"},
        {"id": 2, "name": "Bo"},
    ),
    "the result itself is a stranger": (
        "{id: id, type: employee, relation: viewer}",
        STRANGER,
        "the result is about nothing that the user may see",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_what_is_left(filtered, name):
    results, result, expected = CASES[name]
    assert filtered(results, result) == expected


@pytest.mark.parametrize(
    ("results", "target", "result", "expected"),
    [
        (f"{{{PAY}}}", 1, {"salary": 10}, {"salary": 10}),
        (f"{{{PAY}}}", 2, {"id": 1, "salary": 10}, {"id": 1}),
        (f"{{{PAY}}}", [1, 2], {"salary": 10}, {}),
        (f"{{{PAY}}}", 2, [PEER], "the result is not an object"),
        (f"{{id: id, {PAY}}}", 1, PEER, {"id": 2}),
        (f"[{{{PAY}}}, {{{HITS}}}]", 2, PEER | {"hits": [STRANGER]}, {"id": 2, "hits": []}),
    ],
)
def test_a_single_object_beside_a_target(filtered, results, target, result, expected):
    assert filtered(results, result, {"id": target}) == expected


HOLD = "when: \"target == 'employee:1'\""
BY_ARGS = "when: \"target == 'employee:1' && has(args.deep)\""


@pytest.mark.parametrize(
    ("deny", "args", "expected"),
    [
        (f"{{{HOLD}}}", {}, []),
        (f"{{operations: [tool], {HOLD}}}", {}, []),
        (f"{{operations: [read], {HOLD}}}", {}, []),
        (f"{{operations: [pay], {HOLD}}}", {}, [{"id": 1}]),
        (f"{{operations: [fire], {HOLD}}}", {}, [PAID]),
        (f"{{{BY_ARGS}}}", {"deep": True}, []),
        (f"{{{BY_ARGS}}}", {}, [PAID]),
        (f"{{{HOLD}}}", {"pin": "1234"}, []),
    ],
)
def test_a_denied_target_is_dropped(filtered, deny, args, expected):
    left = filtered(f"{{{HITS}, {PAY}}}", {"hits": [PAID, {"id": 2}]}, args, deny)
    assert left == {"hits": [*expected, {"id": 2}]}


def test_a_denial_that_needs_redacted_arguments_withholds_the_result(filtered):
    cause = filtered(f"{{{HITS}}}", {"hits": [PAID]}, {"pin": "1234"}, f"{{{BY_ARGS}}}")
    assert cause == "a denial needs arguments that were redacted from the record"


def test_the_record_names_what_was_returned(filtered, workspace):
    filtered(f"{{{HITS}, {PAY}}}", {"hits": [PAID, PEER, STRANGER]})
    call, record = workspace.records()[-2:]
    assert (record["decision"], record["hidden"]) == (call["id"], {"salary": 1})
    assert record["targets"] == ["employee:1", "employee:2"]
    assert call["id"] in workspace.sayso("audit", "--target", "employee:2").stdout
    assert call["id"] not in workspace.sayso("audit", "--target", "employee:3").stdout


@pytest.mark.parametrize(
    ("results", "target", "message"),
    [
        (f"{{{HITS}, fields: {{salary: payviewer}}}}", "none", "no relation `payviewer`"),
        (f"{{{HITS}, feilds: {{}}}}", "none", "feilds"),
        (f"[{{{HITS}}}, {{{HITS}, kep: []}}]", "none", "kep"),
        ("{items: hits, type: employee, relation: viewer}", ONE, "has `items` but no `id`"),
        (f"{{{PAY}}}", "none", "has no `id`, and the operation has no"),
        (f"{{type: doc, {PAY}}}", ONE, "has no doc target"),
        (f"{{id: id, {PAY}}}", "none", "has no `type`"),
        ("{}", ONE, "checks nothing"),
        ("[]", ONE, "results"),
        (f"{{{HITS}, keep: [hits.total]}}", "none", "`hits` and `hits.total` overlap"),
        (f"{{{HITS}, keep: [.]}}", "none", "overlap"),
        (f"{{{HITS}, keep: ['pages[].next']}}", "none", "cannot reach into a list"),
        (f"{{{PAY}, keep: [next]}}", ONE, "nothing to do here"),
        (f"[{{{PAY}}}, {{{HITS.replace('hits', '.')}}}]", ONE, "both a list and an object"),
    ],
)
def test_a_slip_stops_the_load(workspace, results, target, message):
    workspace.write("sayso.yaml", POLICY.replace("TARGET", target).replace("RESULTS", results))
    with pytest.raises(PolicyError, match=message) as raised:
        workspace.project().policy()
    assert raised.value.line == POLICY.count("\n")
