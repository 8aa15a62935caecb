"""`sayso mcp` as a process, spoken to in raw lines."""

import json
import os
import signal
from contextlib import contextmanager
from subprocess import PIPE

import pytest
from click.testing import CliRunner

from sayso.cli.main import sayso
from sayso.core.arguments import MAX_CALL_SIZE
from sayso.hosts.mcp.reading import MAX_MESSAGE_SIZE
from tests.mcp.processes import DANA, ECHO_SERVER, running
from tests.mcp.wire import JOON, MINA, PATIENCE, call, eventually, open_request, outcomes, refusal
from tests.workspace import SAYSO, finish


@contextmanager
def proxy(*options):
    command = [*SAYSO, "mcp", *(options or DANA), "--", *ECHO_SERVER]
    with running(command, stdin=PIPE, stdout=PIPE, stderr=PIPE) as process:
        yield process


def send(process, message):
    process.stdin.write(json.dumps(message).encode() + b"\n")
    process.stdin.flush()


def ask(process, message):
    send(process, message)
    return json.loads(process.stdout.readline())


def test_piped_requests_are_all_answered_and_the_run_ends_with_the_input(hr):
    calls = [call("test_echo", {"sleep": 2}, 1), call("read_evaluation", JOON, 2)]
    done = hr.sayso("mcp", *DANA, "--", *ECHO_SERVER, input="\n".join(map(json.dumps, calls)))
    replies = {reply["id"]: reply for reply in map(json.loads, done.stdout.splitlines())}
    assert replies[1]["result"]["got"]["arguments"] == {"sleep": 2}
    assert refusal(replies[2])["reason"] == "not_related"
    assert done.returncode == 0
    assert hr.records()[-1]["event"] == "run_ended"


def test_a_token_stands_for_the_run_and_the_server_never_gets_it(hr, monkeypatch):
    run = hr.run("mina")
    monkeypatch.setenv("SAYSO_RUN", run.token)
    with proxy("--wait", "0") as process:
        names = ask(process, call("read_evaluation", MINA))["result"]["environment"]
    assert "PATH" in names and not [name for name in names if name.startswith("SAYSO_")]
    assert hr.records("decision")[0]["run"] == run.id
    assert run.check("read_evaluation", MINA).allowed


def test_a_waiting_call_goes_on_when_a_person_approves_in_a_terminal(hr):
    with proxy(*DANA, "--wait", "2m") as process:
        send(process, call("write_evaluation", MINA))
        terminal = hr.terminal("approve", open_request(hr))
        terminal.expect(r"\[y")
        assert "employee:100" in terminal.before
        terminal.sendline("y")
        assert json.loads(process.stdout.readline())["result"]["got"]["arguments"] == MINA
    assert finish(terminal)[0] == 0


def test_ten_megabytes_are_ordinary_and_past_the_limits_is_refused(hr):
    with proxy() as process:
        content = "줄 line\n" * (10_000_000 // 9)
        reply = ask(process, call("test_echo", {"content": content}))
        assert reply["result"]["got"]["arguments"]["content"] == content

        reply = ask(process, call("test_echo", {"content": "x" * (MAX_CALL_SIZE + 1)}))
        assert "larger than" in refusal(reply)["message"]

        before, after = json.dumps(call("test_echo", {"content": "@"}, 9)).encode().split(b"@")
        process.stdin.writelines([before, *[b"x" * 2**20] * (MAX_MESSAGE_SIZE >> 20), after, b"\n"])
        process.stdin.flush()
        reply = json.loads(process.stdout.readline())
        assert reply["id"] == 9 and "larger than" in reply["error"]["message"]
        assert "got" in ask(process, call("test_echo", {}))["result"]


def test_a_server_that_dies_fails_its_call_and_the_proxy(hr):
    with proxy() as process:
        reply = ask(process, call("test_echo", {"exit": 3}))
        assert "exited with status 3" in reply["error"]["message"]
        assert process.wait(PATIENCE) == 1
        assert process.stderr.read() == b"sayso: the MCP server exited with status 3\n"
    assert outcomes(hr) == ["the MCP server exited with status 3"]


def test_a_signal_stops_a_busy_server_and_ends_the_run(hr):
    with proxy() as process:
        server = ask(process, call("test_echo", {}))["result"]["pid"]
        send(process, call("test_echo", {"sleep": 600}))
        eventually(lambda: len(hr.records("decision")) == 2)
        process.send_signal(signal.SIGTERM)
        assert process.wait(PATIENCE) == 0
    with pytest.raises(ProcessLookupError):
        os.kill(server, 0)
    assert len(outcomes(hr)) == 2
    assert hr.records()[-1]["event"] == "run_ended"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (DANA, "give the server"),
        (["--", *ECHO_SERVER], "give --user and --agent"),
        ([*DANA, "--", "/no/such/server"], "cannot be started"),
        ([*DANA, "--", "python server.py"], "an argument of its own"),
        ([*DANA, "--url", "hr/mcp"], "not an HTTP address"),
        (["--user", "dana", "--agent", "lead", "--", *ECHO_SERVER], "person"),
        (["--listen", "high", "--", *ECHO_SERVER], "not an address"),
    ],
)
def test_a_wrong_start_says_why(hr, monkeypatch, arguments, said):
    monkeypatch.setattr(signal, "signal", lambda *_: None)  # this process keeps its own handlers
    done = CliRunner().invoke(sayso, ["mcp", *arguments], catch_exceptions=False)
    assert said in done.stderr
    assert done.exit_code and not done.stdout


def test_refusals_go_on_while_the_server_does_not_read_and_nothing_is_lost(hr):
    with proxy() as process:
        server = ask(process, call("test_echo", {}))["result"]["pid"]
        os.kill(server, signal.SIGSTOP)
        try:
            for number in (2, 3):
                send(process, call("test_echo", {"text": str(number) * 500_000}, number))
            assert (
                refusal(ask(process, call("read_evaluation", JOON, 4)))["reason"] == "not_related"
            )
        finally:
            os.kill(server, signal.SIGCONT)
        replies = [json.loads(process.stdout.readline()) for _ in range(2)]
    got = [reply["result"]["got"]["arguments"]["text"] for reply in replies]
    assert got == ["2" * 500_000, "3" * 500_000]


@pytest.mark.parametrize("forwarded", [True, False])
def test_the_user_is_named_to_the_server_only_by_the_proxy(hr, forwarded):
    with proxy(*DANA, *["--forward-user"] * forwarded) as process:
        result = ask(process, call("test_echo", {}, _meta={"sayso/user": "hana"}))["result"]
    assert result["got"].get("_meta") == ({"sayso/user": "dana"} if forwarded else None)
    assert ("SAYSO_USER" in result["environment"]) == forwarded
