"""`sayso replay`."""

import json
import time

from tests.workspace import shell

H1 = {"employeeId": 100, "period": "2026-H1"}


def replayed(workspace, *pairs):
    text = workspace.policy.read_text()
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new)
    draft = workspace.folder.parent / "draft.yaml"
    draft.write_text(text)
    return workspace.json("replay", "--policy", draft)


def changes(found):
    return [(c["operation"], c["after"]["verdict"], c["count"]) for c in found["changes"]]


def test_newly_allowed_calls_come_first(hr):
    run = hr.run()
    for period in ("2026-H1", "2026-H1", "2026-H2", "2027-H1"):
        run.authorize("evaluation.read", H1 | {"period": period})
    run.end()
    count = len(hr.records())
    assert changes(replayed(hr)) == []
    found = replayed(hr, ("2026-H1, 2026-H2", "2026-H2, 2027-H1"))
    assert changes(found) == [("evaluation.read", "allow", 1), ("evaluation.read", "deny", 2)]
    assert (found["changes"][0]["before"]["cause"], found["unchanged"]) == ("condition_failed", 1)
    assert "Newly allowed" in hr.sayso("replay", "--policy", "../draft.yaml").stdout
    assert len(hr.records()) == count


def test_at_the_recorded_time_with_todays_relationships(hr):
    run = hr.gate().start("dana", "assistant")
    run._backend.project.clock = lambda: time.time() - 400 * 86400
    run.authorize("evaluation.read", H1)
    long_ago = time.strftime("%Y-%m-%dT00:00:00Z", time.gmtime(time.time() - 300 * 86400))
    condition = ("args.period in vars.open_periods", f"now < timestamp('{long_ago}')")
    assert changes(replayed(hr, condition)) == []
    hr.sayso("relations", "remove", "user:dana", "head", "org:eng")
    assert replayed(hr)["changes"][0]["after"]["cause"] == "not_related"


def test_it_says_what_it_could_not_judge(hr):
    redacted = hr.run().authorize("evaluation.write", {"employeeId": 100, "comment": "private"})
    (group,) = replayed(hr)["unjudged"]
    assert ("redacted" in group["cause"], group["ids"]) == (True, [redacted.id])


def test_a_tool_that_the_new_policy_maps(hr):
    hr.run().authorize("show_review", H1)
    found = replayed(hr, ("[read_evaluation]", "[show_review]"))
    assert changes(found) == [("evaluation.read", "allow", 1)]


def test_the_context_of_a_single_command_is_kept(hr):
    who = ("--user", "dana", "--agent", "assistant", "--context", '{"region": "offshore"}')
    assert hr.sayso("authorize", "evaluation.read", "--args", json.dumps(H1), *who).returncode == 1
    assert replayed(hr) == {"unchanged": 1, "changes": [], "unjudged": []}


def test_rules_approvals_and_later_modes_are_no_change_of_policy(coding):
    coding.remember("npm test*")
    run = coding.run(approver=lambda request: True)
    for command in ("ls", "npm test", "make"):
        assert run.authorize(*shell(command)).allowed
    coding.as_person("mode", "read-only")
    assert changes(replayed(coding)) == []
    found = replayed(coding, ("unmapped: ask", "deny: [{commands: [npm]}]"))
    assert changes(found) == [("shell.execute", "deny", 1)]
