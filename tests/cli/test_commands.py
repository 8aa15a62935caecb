"""The command's contract: exit codes, `--json`, and no traceback."""

import json

import click
import pytest

from sayso.cli.main import COMMANDS, sayso

DANA = ("--user", "dana", "--agent", "assistant")
H1 = '{"employeeId": 100, "period": "2026-H1"}'


def every_command(group=sayso, path=()):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield (*path, name), command
        if isinstance(command, click.Group):
            yield from every_command(command, (*path, name))


def test_every_command_has_help_and_takes_json():
    found = dict(every_command())
    assert {path[0] for path in found} == set(COMMANDS)
    for path, command in found.items():
        assert command.help, path
        assert any("--json" in option.opts for option in command.params), path


@pytest.mark.parametrize(
    ("tool", "args", "status"),
    [
        ("evaluation.read", H1, 0),
        ("evaluation.read", H1.replace("100", "200"), 1),
        ("evaluation.read", "{not json", 2),
        ("evaluation.read", '{"employeeId": 200, "employeeId": 100, "period": "2026-H1"}', 2),
        ("evaluation.read", "[" * 50_000, 2),
        ("evaluation.read", "@missing.json", 2),
        ("evaluation.write", H1, 3),
    ],
    ids=range(7),
)
def test_exit_codes(hr, tool, args, status):
    done = hr.sayso("check", tool, "--args", args, *DANA, "--json")
    assert (done.returncode, "Traceback" in done.stderr) == (status, False)
    assert ("error" if status == 2 else "verdict") in json.loads(done.stdout)
    assert hr.records("decision") == []


def test_one_call_a_line(hr):
    who = {"user": "dana", "agent": "assistant"}
    read = json.dumps({"tool": "read_evaluation", "args": json.loads(H1), **who})
    write = read.replace("read_evaluation", "write_evaluation")
    lines = ["\ufeff" + read + "\r", "", "nonsense", "[1]", write, read.replace("dana", "joon")]
    done = hr.sayso("authorize", "-", input="\n".join(lines))
    decisions = [json.loads(line) for line in done.stdout.splitlines()]
    assert [each["verdict"] for each in decisions] == ["allow", "deny", "deny", "ask", "deny"]
    assert (done.returncode, "request" in decisions[3]) == (0, True)


def test_a_token_stands_for_user_and_agent(hr):
    token = hr.json("run", "start", *DANA, "--scope", "evaluation:read", "--for", "10m")["token"]

    def reason(tool):
        return hr.json("authorize", tool, "--args", H1, env={"SAYSO_RUN": token})["reason"]

    assert (reason("evaluation.read"), reason("evaluation.write")) == ("allowed", "out_of_scope")
    assert hr.sayso("run", "end", "--run", token).returncode == 0
    assert reason("evaluation.read") == "run_ended"
    assert token.encode() not in b"".join(path.read_bytes() for path in hr.home.iterdir())


def test_the_agents_view_holds_no_evidence(hr):
    view = hr.json("check", "evaluation.read", "--args", H1, *DANA, "--agent-view")
    assert view == {"verdict": "allow", "reason": "allowed", "tier": None, "exceptions": []}


@pytest.mark.parametrize("preset", [(), ("--preset", "coding")])
def test_init_writes_a_policy_that_loads_and_keeps_an_existing_one(workspace, preset):
    assert workspace.json("init", *preset)["trusted"] is False
    assert workspace.project().policy().operations
    assert workspace.sayso("init").returncode == 2
    assert workspace.sayso("init", "--policy", "no/folder.yaml").returncode == 2
    assert workspace.as_person("init", "--force", *preset)[0] == 0
    assert workspace.records("policy_trusted")
    assert [path.name for path in workspace.folder.iterdir()] == ["sayso.yaml"]


def test_the_policy_is_the_nearest_one_upward_unless_named(hr, tmp_path):
    check = ("check", "evaluation.read", "--args", H1, *DANA)
    below = hr.write("a/b/c.txt", "").parent
    assert hr.sayso(*check, cwd=below).returncode == 0
    lost = hr.sayso(*check, cwd=tmp_path)
    assert (lost.returncode, "sayso init" in lost.stderr) == (2, True)
    assert hr.sayso("--policy", hr.policy, *check, cwd=tmp_path).returncode == 0
    assert hr.sayso(*check, cwd=tmp_path, env={"SAYSO_POLICY": str(hr.policy)}).returncode == 0


def test_the_state_folder_is_private(hr):
    hr.run()
    assert {path.stat().st_mode & 0o077 for path in (hr.home, *hr.home.iterdir())} == {0}
