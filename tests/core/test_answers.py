"""Which answers cover which calls, whatever a channel may have stored."""

import msgspec
import pytest

from sayso import Answer
from sayso.approval.requests import Person
from sayso.base.terms import Approval, Mode
from sayso.core.call import Call
from sayso.gate.admin.mode import set_mode
from sayso.gate.approvals.inbox import Inbox, approve
from tests.workspace import PERSON, shell

MAKE, PUSH, FORCE = shell("make"), shell("git push origin a:main"), shell("git push -f origin a")


def after_a_stored_yes(workspace, call, approval, **fields):
    run, project = workspace.run(), workspace.project()
    request = project.store.requests.get(run.authorize(*call).request)
    with project.store.write():
        approve(project, msgspec.structs.replace(request, **fields), "pat", approval)
    return run.authorize(*call).verdict


@pytest.mark.parametrize(
    ("call", "setting", "verdict"),
    [(MAKE, "true", "allow"), (MAKE, "false", "ask"), (PUSH, "true", "ask")],
)
def test_a_hosts_dialog_answers_the_plain_tier_only(coding, call, setting, verdict):
    coding.extend_policy(f"approvals: {{host_dialog: {setting}}}\n")
    assert after_a_stored_yes(coding, call, Approval.HOST) == verdict


@pytest.mark.parametrize(
    ("passkey", "person_only", "verdict"),
    [(True, "false", "allow"), (False, "false", "ask"), (True, "true", "ask")],
)
def test_the_high_tier_needs_a_passkey(coding, passkey, person_only, verdict):
    kind = f"{{tier: high, effects: [force-push], person_only: {person_only}}}"
    coding.extend_policy(f"exceptions: {{force-push: {kind}}}\n")
    assert after_a_stored_yes(coding, FORCE, Approval.HUMAN, passkey=passkey) == verdict


@pytest.fixture
def open_for_build(coding):
    coding.extend_policy("mode: auto\nexceptions: {tidy: {tier: low, paths: [out], lasts: 1h}}\n")
    run = coding.run()
    coding.approve(run.request_exception("tidy", "out").request)
    return run


def test_an_open_exception_is_the_persons_approval(open_for_build):
    assert open_for_build.authorize(*shell("touch out")).approval == "HUMAN_APPROVED"


def test_it_does_not_last_for_a_destructive_call(open_for_build):
    assert open_for_build.authorize(*shell("rm out")).tier == "low"


def test_it_does_not_last_once_the_policy_makes_it_high(coding, open_for_build):
    coding.edit_policy("tier: low, paths: [out], lasts: 1h", "tier: high, paths: [out]")
    assert open_for_build.authorize(*shell("touch out")).tier == "high"


def test_a_no_stays_a_no_when_the_question_has_gone_away(coding):
    run = coding.run()
    request = run.authorize(*MAKE).request
    coding.approve(request, Answer.no("too slow"))
    coding.remember("make")
    assert run.authorize(*MAKE, resumes=request).message.endswith("a person said no: too slow.")
    assert run.authorize(*MAKE).allowed


def test_a_lapsed_request_refuses_nothing_that_needs_no_asking(coding):
    run = coding.run()
    request = run.authorize(*MAKE).request
    run._backend.project.clock = lambda: run.expires - 1
    coding.remember("make")
    assert run.authorize(*MAKE, resumes=request).approval == "RULE_APPROVED"


def test_a_rule_is_named_only_when_it_covered_something(coding):
    run = coding.run(approver=lambda request: "always")
    for command in ("make", "make && rm a"):
        assert run.authorize(*shell(command)).approval == "HUMAN_APPROVED"
    allowed = [record for record in coding.records("decision") if record["approval"]]
    assert ["rules" in record for record in allowed] == [False, True]


def test_only_the_high_tier_tells_the_agent_that_it_cannot_run_the_call(coding):
    told = [coding.run().check(*call).message for call in (PUSH, FORCE)]
    assert ["you cannot run this" in message for message in told] == [False, True]


def test_the_evidence_marks_the_step_that_stopped_a_call(coding):
    run = coding.run()
    for command, last in (("ls", True), ("make", False), ("sayso mode auto", False)):
        *earlier, final = (check["ok"] for check in run.check(*shell(command)).checks)
        assert (all(earlier), final) == (True, last)


def test_a_persons_mode_comes_before_the_hosts_and_the_hosts_before_the_policys(coding):
    run = coding.run()

    def verdict():
        return run._backend.authorize(run._handle, Call(*MAKE, host_mode=Mode.AUTO)).verdict

    assert verdict() == "allow"
    set_mode(coding.project(), PERSON, Mode.READ_ONLY)
    assert verdict() == "deny"


def test_a_passkey_does_not_open_an_exception_that_was_requested_by_name(coding):
    request = coding.run().request_exception("force-push", "a").request
    answered = Inbox(coding.project()).answer(
        request, Person("dana", "web"), Answer.once(), {"a": 1}
    )
    assert answered.state == "person_must_run"


def test_a_no_holds_although_a_rule_has_come_since(coding):
    run = coding.run()
    coding.approve(run.authorize(*MAKE).request, Answer.no())
    coding.remember("make")
    reasons = [run.check(*MAKE).reason, *(run.authorize(*MAKE).reason for _ in range(2))]
    assert reasons == ["rejected", "rejected", "allowed"]


def test_a_host_s_plan_mode_stays_read_only_whatever_mode_a_person_set(coding):
    set_mode(coding.project(), PERSON, Mode.AUTO)
    run = coding.run("mina", "claude")
    reasons = [
        run._backend.check(run._handle, Call(*MAKE, host_mode=mode)).reason
        for mode in (Mode.READ_ONLY, Mode.ASK)
    ]
    assert reasons == ["mode_denied", "allowed"]
