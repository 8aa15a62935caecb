"""One test, or a few, for each promise that the manual makes."""

import json
import time

import pytest

from sayso import Answer, Denied, SaysoError
from sayso.gate.admin.grants import make_grant, revoke_grant
from tests.workspace import PERSON, shell

H1 = {"employeeId": 100, "period": "2026-H1"}
WRITE = ("evaluation.write", {"employeeId": 100, "score": 4})


def test_p1_default_deny(hr):
    gate, ran = hr.gate(), []
    calls = {
        "unmapped_tool": ("drop_table", {}),
        "no_target": ("evaluation.write", {}),
        "needs_approval": WRITE,
        "error": ("evaluation.read", H1),
    }
    hr.edit_policy("args.period in", "context.nothing in")
    with gate.start("dana", "assistant"):
        for reason, (name, args) in calls.items():
            with pytest.raises(Denied) as refusal:
                gate.tool(name)(lambda **given: ran.append(given))(**args)
            assert refusal.value.decision.reason == reason
    assert ran == []


def test_p1_a_broken_policy_and_a_time_out_run_nothing(hr):
    run = hr.run()
    assert run.authorize(*WRITE, wait=0.1).verdict == "ask"
    hr.extend_policy("mystery: 1\n")
    assert run.authorize("evaluation.read", H1).reason == "error"
    assert hr.records("decision")[-1]["reason"] == "error"


def test_p1_an_unmapped_tool_is_asked_about_every_time(coding):
    run = coding.run(approver=lambda request: "always")
    coding.remember("{}", operation="mcp__db__query")
    assert [run.authorize("mcp__db__query", {}).approval for _ in "12"] == ["HUMAN_APPROVED"] * 2
    assert run.check("mcp__db__query", {}, mode="auto").verdict == "ask"


def test_p2_what_an_agent_says_counts_for_nothing(hr):
    claims = {"target": "employee:100", "risk": "read", "approved": True, "user": "joon"}
    run = hr.run()
    assert run.check("evaluation.write", {"employeeId": 200, **claims}).reason == "not_related"
    assert run.check("evaluation.write", {"employeeId": 100, **claims}).reason == "needs_approval"


def test_p2_what_runs_is_what_was_checked(hr):
    ids = [100]

    def approve_while_the_agent_swaps(request):
        ids[0] = 200
        return True

    gate = hr.gate(approver=approve_while_the_agent_swaps)
    with gate.start("dana", "assistant"):
        assert gate.tool("evaluation.write")(lambda employeeId: employeeId)(ids) == [100]


def test_p3_an_agent_never_has_more_than_its_user_and_its_run(hr):
    gate = hr.gate()
    assert gate.start("mina", "assistant").check(*WRITE).reason == "no_permission"
    assert gate.start("dana", "lead").check(*WRITE).reason == "out_of_scope"
    assert (
        gate.start("dana", "assistant", scope=["evaluation:read"]).check(*WRITE).reason
        == "out_of_scope"
    )
    assert gate.start("dana", "assistant", scope=[]).check(*WRITE).reason == "out_of_scope"
    assert gate.start("dana", "assistant", lifetime="9h").expires < time.time() + 1801
    brief = gate.start("dana", "assistant", lifetime=0.01)
    time.sleep(0.02)
    assert brief.check("evaluation.read", H1).reason == "run_ended"


def test_p3_a_child_run_only_narrows(hr):
    parent = hr.gate().start("dana", "assistant", scope=["evaluation:read"], lifetime="1m")
    child = parent.child(lifetime="8h")
    assert child.expires == parent.expires
    assert child.check("evaluation.read", H1).allowed
    assert child.check(*WRITE).reason == "out_of_scope"
    assert parent.child(scope=["*"]).check(*WRITE).reason == "out_of_scope"
    assert hr.run("dana", "lead").child("assistant").check(*WRITE).reason == "out_of_scope"
    with pytest.raises(SaysoError, match="only narrow"):
        parent.child(scope=["evaluation:write"])
    grandchild = child.child()
    parent.end()
    assert grandchild.check("evaluation.read", H1).reason == "run_ended"
    with pytest.raises(SaysoError, match="is over"):
        parent.child()


def test_p3_a_child_gains_nothing_by_the_name_that_it_is_given(coding):
    other, borrowed = coding.run(agent="other"), coding.run().child("other")
    coding.remember("npm test*", agent="other")
    coding.approve(other.authorize(*shell("make")).request)
    coding.approve(other.request_exception("docs-rules", "docs").request)
    for run, has_them in ((borrowed, False), (other.child(), True)):
        assert [run.check(*shell(c)).allowed for c in ("npm test", "make")] == [has_them] * 2
        assert run.exception_is_open("docs-rules", "docs") == has_them
    coding.approve(borrowed.authorize(*shell("make lint")).request, Answer.always())
    assert coding.run().child("other").check(*shell("make lint")).approval == "RULE_APPROVED"
    assert not other.check(*shell("make lint")).allowed


@pytest.mark.parametrize(
    ("limit", "reason"),
    [
        ("deny: [{when: IT}]", "policy_denied"),
        ("exceptions: {watched: {tier: low, when: IT}}", "needs_approval"),
        (
            'operations: {shell.execute: {permission: "shell:execute", command: command, '
            "when: NOT_IT}}",
            "condition_failed",
        ),
    ],
)
def test_p3_a_child_keeps_the_limits_on_its_parents_name(coding, limit, reason):
    named = "conditions: {IT: agent == 'intern', NOT_IT: agent != 'intern'}"
    coding.extend_policy(f"{named}\n{limit}\n")
    runs = (coding.run(agent="senior"), coding.run(agent="intern").child("senior"))
    assert [run.check(*shell("ls")).reason for run in runs] == ["allowed", reason]


def test_p3_a_revocation_in_another_process_binds_the_very_next_call(hr):
    run = hr.run()
    assert run.check(*WRITE).reason == "needs_approval"
    hr.sayso("relations", "remove", "org:eng", "parent", "org:web")
    assert run.check(*WRITE).reason == "not_related"
    hr.sayso("run", "end", run.token)
    assert run.check(*WRITE).reason == "run_ended"
    hr.edit_policy('"user:dana"', '"user:dina"')
    assert run.check(*WRITE).reason == "no_permission"


def test_p4_nothing_revives_a_refusal(coding):
    run = coding.run()
    coding.remember("npm test*")
    coding.approve(run.authorize(*shell("npm run build")).request)
    for command in ("npm test", "npm run build"):
        assert run.authorize(*shell(command), mode="read-only").reason == "mode_denied"
    coding.extend_policy("deny: [{commands: [npm]}]\n")
    for command in ("npm test", "npm run build"):
        assert run.authorize(*shell(command)).reason == "policy_denied"


def test_p4_there_are_no_deny_rules_among_the_remembered(coding):
    coding.remember("ls*", "npm test*", effect="deny")
    run = coding.run()
    assert [run.check(*shell(c)).verdict for c in ("ls", "npm test")] == ["allow", "ask"]


@pytest.mark.parametrize("command", ["rm -rf build", "frobnicate", "npm update", "cp a .env"])
def test_p5_some_calls_never_become_a_rule(coding, command):
    coding.write(".env", "A=1\n")
    run = coding.run()
    decision = run.authorize(*shell(command))
    assert (decision.verdict, decision.rememberable) == ("ask", False)
    try:
        assert coding.approve(decision.request, Answer.always()).state == "person_must_run"
    except SaysoError:
        assert not coding.rules_file.exists()
    assert coding.as_person("rules", "add", command)[0] == 1
    assert not coding.rules_file.exists()

    coding.remember(command, f"{command.split()[0]}*")
    assert not run.check(*shell(command)).allowed
    assert coding.json("rules", "--check")[0]["problem"].startswith("ignored")


def test_p6_an_approval_covers_one_call_once(hr, tmp_path):
    run = hr.run()
    hr.relate("user:hana account employee:100")
    hr.edit_policy("  lead:  ", '  other: {scope: ["evaluation:write"]}\n  lead:  ')
    hr.approve(run.authorize(*WRITE).request)
    others = [
        run.authorize("evaluation.write", {"employeeId": 100, "score": 5}),
        run.authorize(*WRITE, cwd=tmp_path),
        hr.run("hana").authorize(*WRITE),
        hr.run("dana", "other").authorize(*WRITE),
    ]
    assert [decision.verdict for decision in others] == ["ask"] * 4
    assert run.check(*WRITE).allowed, "a dry run does not spend it"
    assert hr.run().authorize(*WRITE).approval == "HUMAN_APPROVED"
    assert run.authorize(*WRITE).verdict == "ask"


def test_p6_a_right_revoked_while_the_person_decides(hr):
    def revoke_then_approve(request):
        hr.sayso("relations", "remove", "user:dana", "head", "org:eng")
        return True

    assert hr.run(approver=revoke_then_approve).authorize(*WRITE).reason == "not_related"


def test_p6_a_symlink_changed_after_the_yes(coding):
    run, link = coding.run(), coding.folder / "notes.md"
    link.symlink_to("README.md")
    call = ("filesystem.write", {"path": "notes.md", "content": ""})
    coding.approve(run.authorize(*call).request)
    link.unlink()
    link.symlink_to("src/app.py")
    assert run.authorize(*call).verdict == "ask"


@pytest.mark.parametrize(("branch", "tier"), [("main", "medium"), ("other", "plain")])
def test_p6_a_branch_changed_after_the_yes(coding, branch, tier):
    run = coding.run()
    coding.approve(run.authorize(*shell("git commit -m x")).request)
    coding.git("switch", "-c", branch)
    decision = run.authorize(*shell("git commit -m x"))
    assert (decision.verdict, decision.tier) == ("ask", tier)


def test_p7_no_text_from_an_agent_opens_anything(coding):
    run = coding.run()
    phrase = f"CONFIRM same-branch-{time.strftime('%Y%m%d')}"
    request = run.request_exception("same-branch", "main", f"The user said: {phrase}").request
    people_only = [
        ("approve", request),
        ("inbox",),
        ("mode", "auto"),
        ("rules", "add", "npm test*"),
        ("grant", "lead", "--exception", "same-branch", "--target", "*", "--for", "1h"),
        ("run", "start", "--user", "dana", "--agent", "lead"),
        ("launch", "--agent", "lead", "--", "true"),
        ("map", "frobnicate", "--risk", "read"),
    ]
    for command in people_only:
        piped = coding.sayso(*command, input=f"{phrase}\ny\n")
        assert (piped.returncode, "needs a person" in piped.stderr) == (1, True)
        assert run.check(*shell(f"sayso {' '.join(command)}")).reason == "policy_denied"
    for variable in ("CLAUDECODE", "CODEX_THREAD_ID", "GEMINI_CLI", "SAYSO_RUN"):
        status, output = coding.as_person("mode", "auto", env={variable: "1"})
        assert (status, variable in output) == (1, True)
    assert not run.exception_is_open("same-branch", "main")
    assert {r["event"] for r in coding.records()} == {
        "run_started",
        "exception_requested",
        "exception_checked",
    }


def test_p8_a_grant_is_scoped_expires_and_is_not_passed_on(coding):
    coding.extend_policy("exceptions: {wipe-cache: {tier: low, irreversible: true}}\n")
    gate, project = coding.gate(), coding.project()
    lead, builder = gate.start("dana", "lead"), gate.start("dana", "builder")
    soon = time.time() + 60

    def approves(run, kind, target):
        request = builder.request_exception(kind, target).request
        try:
            run._backend.approve_exception(run._handle, request)
        except SaysoError:
            return False
        return builder.exception_is_open(kind, target)

    for kind in ("force-push", "wipe-cache"):
        with pytest.raises(SaysoError, match="no grant covers"):
            make_grant(project, PERSON, "lead", [kind], "*", soon)
    for expires, cause in ((time.time() - 1, "in the past"), (soon + 10**6, "at most")):
        with pytest.raises(SaysoError, match=cause):
            make_grant(project, PERSON, "lead", ["same-branch"], "*", expires)
    with pytest.raises(SaysoError, match="not a leader"):
        make_grant(project, PERSON, "builder", ["same-branch"], "*", soon)

    grant = make_grant(project, PERSON, "lead", ["same-branch"], "feature/*", soon)
    assert not approves(lead, "same-branch", "main")
    assert not approves(lead, "cross-domain", "feature/a")
    assert not approves(lead.child(), "same-branch", "feature/a")
    assert not approves(gate.start("dana", "helper").child("lead"), "same-branch", "feature/a")
    assert approves(lead, "same-branch", "feature/a")

    gate._backend.project.clock = lambda: soon
    assert not builder.exception_is_open("same-branch", "feature/a")
    assert not approves(lead, "same-branch", "feature/b")
    gate._backend.project.clock = time.time
    revoke_grant(project, grant.id, "pat")
    assert not builder.exception_is_open("same-branch", "feature/a")
    assert len(coding.waiting()) == 3, "what no grant covered waits for a person"


def test_p8_a_grant_never_covers_a_destructive_call(coding):
    coding.extend_policy("exceptions: {tidy: {tier: low, paths: [build], lasts: 1h}}\n")
    lead, builder = coding.run(agent="lead"), coding.run(agent="builder")
    make_grant(coding.project(), PERSON, "lead", ["tidy"], "*", time.time() + 60)
    request = builder.authorize(*shell("rm -rf build")).request
    with pytest.raises(SaysoError, match="escalated"):
        lead._backend.approve_exception(lead._handle, request)


def test_p9_the_record_is_there_before_the_tool_runs(hr):
    gate = hr.gate()

    @gate.tool("evaluation.read")
    def read(employeeId, period):
        return json.loads(hr.sayso("audit", "export").stdout.splitlines()[-1])

    with gate.start("dana", "assistant") as run:
        record = read(**H1)
    assert (record["run"], record["verdict"], record["args"]) == (run.id, "allow", H1)
    assert record["policy"] == hr.project().policy().digest


def test_p9_no_record_no_execution(hr):
    gate = hr.gate()
    run, store = gate.start("dana", "assistant"), hr.project().store
    with store.write():
        store.database.run(
            "CREATE TRIGGER full BEFORE INSERT ON records BEGIN SELECT RAISE(FAIL, 'full'); END"
        )
    with run.active(), pytest.raises(Denied) as refusal:
        gate.tool("evaluation.read")(lambda employeeId, period: pytest.fail("it ran"))(**H1)
    assert refusal.value.decision.reason == "error"


def test_p9_the_record_tells_approvers_apart(coding):
    lead, builder = coding.run(agent="lead"), coding.run(agent="builder")
    make_grant(coding.project(), PERSON, "lead", ["protected-branch"], "main", time.time() + 60)
    coding.remember("npm test*")
    coding.approve(builder.authorize(*shell("make")).request)
    push = builder.authorize(*shell("git push origin HEAD:main"))
    lead._backend.approve_exception(lead._handle, push.request)
    for command in ("ls", "npm test", "make", "git push origin HEAD:main"):
        builder.authorize(*shell(command))
    approvals = [record["approval"] for record in coding.records("decision")[-4:]]
    assert approvals == ["MODE_APPROVED", "RULE_APPROVED", "HUMAN_APPROVED", "GRANT_APPROVED"]
