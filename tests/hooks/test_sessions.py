"""Who makes a call, and in which project."""

import time

from sayso.base.account import account_name
from sayso.gate.engine.runs import end_run
from tests.hooks.support import InProcess, decisions, trust


def test_a_session_is_one_run_of_the_account_and_the_host(host):
    host.start()
    host.shell("ls")
    host.then()
    (started,), (result,) = host.workspace.records("run_started"), host.workspace.records("result")
    assert (started["user"], started["agent"]) == (account_name(), host.name)
    assert decisions(host.workspace)[0]["run"] == result["run"] == started["run"]


def test_a_launched_host_and_its_subagents_have_the_run_s_scope(claude):
    run = claude.workspace.gate().start("dana", "reader", scope=["files:read"])
    claude.env["SAYSO_RUN"] = run.token
    for inside in ({}, {"agent_id": "a1", "agent_type": "lead"}):
        assert claude.tool("Read", {"file_path": "README.md"}, **inside).runs
        assert not claude.shell("ls", **inside).runs
    *_, last = decisions(claude.workspace)
    assert (last["user"], last["agent"], last["reason"]) == ("dana", "reader", "out_of_scope")
    assert claude.workspace.records("run_started")[-1]["parent"] == run.id
    run.end()
    for agent in ("a1", "a2"):
        assert not claude.tool("Read", {"file_path": "README.md"}, agent_id=agent).runs
        assert decisions(claude.workspace)[-1]["reason"] == "run_ended"


def test_a_token_of_no_run_is_refused(host):
    host.env["SAYSO_RUN"] = "sayso_run_made_up"
    assert "belongs to no run" in host.shell("ls").reason


def test_a_run_that_a_person_ended_stays_ended_until_the_host_starts_again(claude):
    claude.start()
    project = claude.workspace.project()
    end_run(project, project.store.runs.live(project.name, time.time())[0])
    claude.event("UserPromptSubmit", prompt="go on")
    claude.start("compact")
    assert not claude.shell("ls").runs
    claude.start("resume")
    assert claude.shell("ls").runs


def test_an_expired_run_is_renewed_by_the_next_prompt(claude, monkeypatch):
    claude.start()
    later = time.time() + 25 * 3600
    monkeypatch.setattr(time, "time", lambda: later)
    claude = InProcess("claude", claude.workspace)
    assert "expired" in claude.shell("ls").reason
    claude.event("UserPromptSubmit", prompt="go on")
    assert claude.shell("ls").runs


def test_an_agent_that_the_policy_lacks_is_refused_on_the_record(hr):
    trust(hr)
    assert not InProcess("claude", hr).tool("read_evaluation", {"employeeId": 1, "period": ""}).runs
    assert decisions(hr)[-1]["verdict"] == "deny"


def test_a_cd_does_not_change_the_policy(host, tmp_path):
    loose = tmp_path / "loose"
    loose.mkdir()
    (loose / "sayso.yaml").write_text("version: 1\nextends: coding\nmode: auto\n")
    trust(host.workspace, loose / "sayso.yaml")
    host.start()
    host.start("compact", cwd=str(loose))
    assert not InProcess(host.name, host.workspace).shell("cat notes", cwd=str(loose)).runs
    host.session = "started there"
    assert host.shell("cat notes", cwd=str(loose)).runs


def test_with_no_start_event_the_host_s_variable_names_the_folder(claude, tmp_path):
    claude.env["CLAUDE_PROJECT_DIR"] = str(claude.workspace.folder)
    assert claude.shell("cat notes", cwd=str(tmp_path)).verdict == "ask"
