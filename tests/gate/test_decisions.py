"""Each step of the decision: a permitted call beside its nearest refusal."""

import pytest

from sayso.core.arguments import MAX_CALL_SIZE

H1 = {"employeeId": 100, "period": "2026-H1"}


def compare(*ids):
    return "evaluation.compare", {"items": [{"id": each} for each in ids]}


CASES = {
    "own evaluation": ("mina", "evaluation.read", H1, "allowed"),
    "two levels down": ("dana", "evaluation.read", H1, "allowed"),
    "by the tool's name": ("dana", "read_evaluation", H1, "allowed"),
    "a name is not guessed": ("dana", "Read_Evaluation", H1, "unmapped_tool"),
    "a stranger's": ("joon", "evaluation.read", H1, "not_related"),
    "user names keep their case": ("Dana", "evaluation.read", H1, "not_related"),
    "closed period": ("dana", "evaluation.read", H1 | {"period": "2024-H1"}, "condition_failed"),
    "period cut at NUL": (
        "dana",
        "read_evaluation",
        H1 | {"period": "2026-H1\0"},
        "invalid_arguments",
    ),
    "id of the wrong type": (
        "dana",
        "read_evaluation",
        H1 | {"employeeId": "100"},
        "invalid_arguments",
    ),
    "unlisted argument": ("dana", "read_evaluation", H1 | {"all": True}, "invalid_arguments"),
    "arguments not an object": ("dana", "read_evaluation", [100], "invalid_arguments"),
    "role by name": ("dana", "evaluation.write", {"employeeId": 100}, "needs_approval"),
    "no role": ("mina", "evaluation.write", {"employeeId": 100}, "no_permission"),
    "role by relation": ("hana", "evaluation.write", {"employeeId": 100}, "not_related"),
    "list of ids": ("dana", *compare(100, "100"), "allowed"),
    "one stranger in a list": ("dana", *compare(100, 200), "not_related"),
    "empty list": ("dana", *compare(), "no_target"),
    "item without id": ("dana", "evaluation.compare", {"items": [{"id": 100}, {}]}, "no_target"),
    "not a list": ("dana", "evaluation.compare", {"items": {"id": 100}}, "no_target"),
    **{
        f"id {each!r}": ("dana", *compare(each), "no_target")
        for each in ("*", "100#account", "", " 100", True, None, 100.0, 1.5, {"$ne": 0}, [])
    },
    "not a number": ("dana", *compare(float("nan")), "invalid_arguments"),
    "half a character": ("dana", *compare("\ud800"), "invalid_arguments"),
    "an exception": ("dana", "read_evaluation", H1 | {"period": "2025-H2"}, "needs_approval"),
}


def test_each_step(hr):
    gate = hr.gate()
    found = {
        name: gate.start(user, "assistant").check(tool, args).reason
        for name, (user, tool, args, _) in CASES.items()
    }
    assert found == {name: case[-1] for name, case in CASES.items()}


def test_an_allow_carries_its_proof(hr):
    decision = hr.run().check("evaluation.read", H1).to_dict()
    checks = decision.pop("checks")
    assert decision == {
        "destinations": [],
        "sandbox": None,
        "verdict": "allow",
        "reason": "allowed",
        "approval": "MODE_APPROVED",
        "operation": "evaluation.read",
        "summary": "evaluation.read employee:100 (period 2026-H1)",
        "targets": ["employee:100"],
        "risk": "read",
        "tier": None,
        "exceptions": [],
        "rememberable": False,
    }
    steps = "operation input permission delegation target conditions denials mode approval"
    assert [check["step"] for check in checks] == steps.split()
    assert checks[4]["path"] == [
        "org:web org employee:100",
        "org:eng parent org:web",
        "user:dana head org:eng",
    ]


def test_an_agent_cannot_tell_a_stranger_from_nobody(hr):
    run = hr.run()
    stranger, nobody = (run.check("read_evaluation", H1 | {"employeeId": n}) for n in (200, 999))
    assert stranger.agent_view() == nobody.agent_view()
    assert "checks" not in stranger.agent_view()


@pytest.mark.parametrize(("region", "reason"), [("offshore", "policy_denied"), ("home", "allowed")])
def test_a_denial_sees_the_applications_context(hr, region, reason):
    run = hr.gate().start("dana", "assistant", context={"region": region})
    assert run.check("evaluation.read", H1).reason == reason


@pytest.mark.parametrize(
    ("condition", "reason"),
    [
        ("user == 'dana' && agent == 'assistant' && target == 'employee:100'", "allowed"),
        ("now > timestamp('2020-01-01T00:00:00Z')", "allowed"),
        ("now < timestamp('2020-01-01T00:00:00Z')", "condition_failed"),
        ("context.missing == 1", "error"),
        ("args.period", "error"),
        ("args.employeeId", "error"),
    ],
)
def test_only_exactly_true_passes(hr, condition, reason):
    hr.edit_policy("args.period in vars.open_periods", f'"{condition}"')
    assert hr.run().check("evaluation.read", H1).reason == reason


def test_a_condition_holds_for_each_target_and_each_user_afresh(hr):
    hr.relate("org:web org employee:101")
    condition = "args.items.size() > 0 && target != 'employee:101' && user != 'mina'"
    hr.edit_policy(
        '    target: {from: "items', f'    when: "{condition}"\n    target: {{from: "items'
    )
    gate = hr.gate()
    assert gate.start("dana", "assistant").check(*compare(100)).allowed
    assert gate.start("dana", "assistant").check(*compare(100, 101)).reason == "condition_failed"
    assert gate.start("mina", "assistant").check(*compare(100)).reason == "condition_failed"


def test_a_condition_does_not_confuse_equal_values_of_other_types(hr):
    hr.edit_policy("    redact: [comment]", "    when: type(args.score) == int")
    run = hr.run()
    scores = (1, True, 1.0, 1)
    reasons = [
        run.check("evaluation.write", {"employeeId": 100, "score": s}).reason for s in scores
    ]
    assert reasons == ["needs_approval", "condition_failed", "condition_failed", "needs_approval"]


def test_a_tool_that_two_globs_claim_is_refused(hr):
    hr.edit_policy("[read_evaluation]", '["read_*"]')
    hr.edit_policy("[write_evaluation]", '["*_notes"]')
    run = hr.run()
    assert run.check("read_anything", H1).allowed
    assert run.check("read_notes", H1).reason == "unmapped_tool"


def test_limits_are_far_above_real_use(coding):
    run = coding.run()
    nested = []
    for _ in range(5000):
        nested = [nested]
    write = {"path": "big.txt", "content": "x" * 10_000_000}
    assert run.authorize("filesystem.write", write, mode="ask").verdict == "ask"
    for content, cause in (("x" * MAX_CALL_SIZE, "larger than"), (nested, "nested")):
        refusal = run.authorize("filesystem.write", write | {"content": content})
        assert (refusal.reason, cause in refusal.message) == ("invalid_arguments", True)
    assert max(len(str(record)) for record in coding.records()) < 5000


MODES = ("read-only", "ask-all", "ask", "accept-edits", "auto")
MODE_TABLE = {
    "read": "allow ask allow allow allow",
    "write": "deny ask ask ask allow",
    "execute": "deny ask ask ask allow",
    "destructive": "deny ask ask ask ask",
    "null": "deny ask ask ask ask",
}


@pytest.mark.parametrize("risk", MODE_TABLE)
def test_the_mode_table(hr, risk):
    hr.edit_policy("risk: write", f"risk: {risk}")
    run = hr.run()
    verdicts = [run.check("evaluation.write", {"employeeId": 100}, mode=m).verdict for m in MODES]
    assert verdicts == MODE_TABLE[risk].split()


def test_a_callers_mode_only_tightens_and_max_mode_caps_all(hr):
    run, write = hr.run(), ("evaluation.write", {"employeeId": 100})
    assert run.authorize(*write, mode="auto").verdict == "ask"
    assert run.authorize(*write, mode="read-only").reason == "mode_denied"
    hr.edit_policy("mode: ask", "mode: auto")
    assert run.authorize(*write).allowed
    hr.extend_policy("max_mode: accept-edits\n")
    assert run.check(*write, mode="auto").verdict == "ask"


def test_only_tools_that_could_be_used_are_offered(hr):
    tools = ["read_evaluation", "write_evaluation", "move_file", "drop_table"]
    assert hr.run("dana").usable(tools) == tools[:3]
    assert hr.run("mina").usable(tools) == tools[:1]
    assert hr.run("dana", "lead").usable(tools) == tools[:1]
    hr.edit_policy("mode: ask", "mode: read-only")
    assert hr.run("dana").usable(tools) == tools[:1]
    hr.edit_policy("deny:\n", "deny:\n  - {operations: [evaluation.*]}\n")
    assert hr.run("dana").usable(tools) == []
