"""The client and the resident process: whatever goes wrong, nothing gets through."""

import gc
import json
import os
import shutil
import signal
import stat
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import sayso
from sayso.hosts.hooks import residents, settings
from tests.hooks.support import Installed, decisions, eventually, inbox_open, open_request

STOPS_IN_A_WRITE = """
import signal
from sayso.store.records import Records
add = Records.add
def stopping(*arguments, **named):
    os.kill({who}, signal.SIGSTOP)
    return add(*arguments, **named)
Records.add = stopping
"""
BUSY_UNTIL_TOLD = """
answer = Hooks.answer
def busy(self, request, watch):
    if b"ls slow" in request:
        open({folder!r} + f"/busy.{{os.getpid()}}", "w").close()
        while not os.path.exists({folder!r} + "/go on"):
            time.sleep(0.01)
    return answer(self, request, watch)
Hooks.answer = busy
"""


@pytest.fixture
def hook(trusted):
    return Installed("codex", trusted)


@pytest.fixture
def own_copy(hook, tmp_path):
    """The hook runs from a copy of the package, which the test may change."""
    copy = tmp_path / "site/sayso"
    shutil.copytree(Path(sayso.__file__).parent, copy, ignore=shutil.ignore_patterns("server"))
    client = str(copy / "hosts/hooks/client.py")
    hook.file.write_text(hook.file.read_text().replace(settings.CLIENT, client))
    return copy


def running(hook):
    return residents.running(str(hook.workspace.home))


def test_it_starts_on_demand_in_private_and_stops_when_told(hook):
    assert hook.shell("ls").runs
    pid = hook.resident()
    (socket,) = hook.workspace.home.glob("resident/*.sock")
    assert [stat.S_IMODE(each.stat().st_mode) for each in (socket, socket.parent)] == [0o600, 0o700]
    assert hook.workspace.json("daemon", "stop") == {"stopped": [pid]}
    assert not running(hook) and not socket.exists()


def test_with_a_resident_the_client_imports_nothing_from_disk(hook):
    hook.start()
    hook.resident()
    hook.file.write_text(hook.file.read_text().replace(" -I -S ", " -I -S -X importtime "))
    reply = hook.shell("touch a")
    assert reply.verdict == "deny"
    imported = {line.rpartition(" ")[2] for line in reply.stderr.splitlines()}
    assert "_socket" in imported and not imported & {"sayso", "site", "os"}


def test_without_a_resident_the_client_spares_slow_imports_and_leaves_no_log(hook):
    gc.collect()  # of the connections that set the workspace up
    hook.env["SAYSO_RESIDENT"] = "off"
    hook.start()
    hook.file.write_text(hook.file.read_text().replace(" -I -S ", " -I -S -X importtime "))
    reply = hook.shell("ls")
    imported = {line.rpartition(" ")[2] for line in reply.stderr.splitlines()}
    assert reply.runs and "sayso.core.decide" in imported
    assert not imported & {"inspect", "jsonschema_rs", "random", "ruamel.yaml", "subprocess"}
    assert not (hook.workspace.home / "sayso.db-wal").exists()


def test_it_goes_when_idle(hook):
    hook.env["SAYSO_RESIDENT_IDLE"] = "0.5"
    hook.start()
    eventually((hook.workspace.home / "resident").exists)
    eventually(lambda: not list(hook.workspace.home.glob("resident/*")))


def test_calls_at_once_share_one_run_and_do_not_wait_for_a_person(hook):
    with ThreadPoolExecutor(8) as pool:
        assert all(reply.runs for reply in pool.map(hook.shell, ["ls"] * 3))
        hook.resident()
        with inbox_open(hook.workspace):
            waiting = pool.submit(hook.shell, "touch a")
            request = open_request(hook.workspace)
            replies = pool.map(lambda _: hook.shell("ls", agent_id="sub"), range(12))
            assert all(reply.runs for reply in replies)
            hook.workspace.approve(request)
            assert waiting.result().runs
    assert len(hook.workspace.records("run_started")) == 2
    assert len(decisions(hook.workspace)) == 17
    eventually(lambda: len(running(hook)) == 1)


def test_killing_it_during_a_question_lets_nothing_through(hook):
    hook.start()
    first = hook.resident()
    with ThreadPoolExecutor() as pool:
        with inbox_open(hook.workspace):
            waiting = pool.submit(hook.shell, "touch a")
            open_request(hook.workspace)
            os.killpg(first, signal.SIGKILL)
        assert waiting.result().verdict == "deny"
    eventually(lambda: running(hook) not in ([], [first]))


def workers(pid):
    listed = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, check=False)
    return [int(each) for each in listed.stdout.split()]


def test_a_stopped_resident_is_replaced(hook):
    hook.start()
    pid = hook.resident()
    os.kill(pid, signal.SIGSTOP)
    assert hook.shell("touch a").verdict == "deny"
    assert len(decisions(hook.workspace)) == 1
    eventually(lambda: running(hook) not in ([], [pid]))


@pytest.mark.parametrize("stopped", ["worker", "all"])
def test_stopped_with_the_store_s_lock_it_holds_nobody_and_spends_nothing(hook, own_copy, stopped):
    hook.shell("touch a")
    hook.workspace.approve(open_request(hook.workspace))
    hook.resident()
    residents.stop(str(hook.workspace.home))
    with (own_copy / "hosts/hooks/resident_worker.py").open("a") as module:
        module.write(STOPS_IN_A_WRITE.format(who="os.getpid()" if stopped == "worker" else 0))
    hook.start()
    pid = hook.resident()
    hook.seconds = 30  # far less than the store would wait for its lock
    assert hook.shell("touch a").runs
    assert not workers(pid)
    hook.env["SAYSO_RESIDENT"] = "off"
    residents.stop(str(hook.workspace.home))
    assert not hook.shell("touch a").runs
    assert [each["verdict"] for each in decisions(hook.workspace)] == ["ask", "allow", "ask"]


def test_a_call_that_takes_long_is_waited_for_and_holds_up_no_other(hook, own_copy, tmp_path):
    with (own_copy / "hosts/hooks/resident_worker.py").open("a") as module:
        module.write(BUSY_UNTIL_TOLD.format(folder=str(tmp_path)))
    hook.start()
    pid = hook.resident()
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(hook.shell, "ls slow")
        busy = int(eventually(lambda: list(tmp_path.glob("busy.*")))[0].suffix[1:])
        assert hook.shell("ls").runs
        time.sleep(1)  # longer than a client bears silence
        assert busy in workers(pid) and not slow.done()
        (tmp_path / "go on").touch()
        assert slow.result().runs


def test_a_hook_that_the_host_gave_up_on_spends_no_approval(hook):
    hook.start()
    pid = hook.resident()
    call = hook.payload("PreToolUse", tool_name="Bash", tool_input={"command": "touch a"})
    with inbox_open(hook.workspace):
        with hook.spawn("PreToolUse", prefix="exec ") as process:
            process.stdin.write(json.dumps(call).encode())
            process.stdin.close()
            request = open_request(hook.workspace)
            process.kill()
        hook.workspace.approve(request)
        assert hook.shell("touch a").runs
    assert running(hook) == [pid]


def test_an_upgrade_gets_a_new_resident(hook, own_copy):
    hook.start()
    old = hook.resident()
    client = own_copy / "hosts/hooks/client.py"
    client.write_text(client.read_text())
    assert hook.shell("ls").runs
    eventually(lambda: set(running(hook)) - {old})


def test_a_stray_line_never_reaches_the_host_and_a_crash_blocks(hook, own_copy):
    hook.env["SAYSO_RESIDENT"] = "off"
    with (own_copy / "base/terms.py").open("a") as module:
        module.write("print('a stray line', flush=True)\n")
    stray = hook.shell("touch a")
    assert stray.verdict == "deny" and "a stray line" in stray.stderr
    for fault in ("raise SystemExit(0)", "import os; os.kill(os.getpid(), 9)"):
        (own_copy / "base/terms.py").write_text(fault)
        assert not hook.shell("ls").runs
    shutil.rmtree(own_copy)
    assert not hook.shell("ls").runs


def test_its_own_deadline_blocks(hook):
    hook.seconds = 1
    with hook.spawn("PreToolUse") as process:  # its input never ends
        assert process.wait(60) == 2
        assert b"ran out of time" in process.stderr.read()


def test_input_that_is_no_event_blocks(hook):
    hook.start()
    hook.resident()
    call = hook.payload("PreToolUse", tool_name="Bash", tool_input={"command": "ls"})
    text = json.dumps(call)
    for data in (
        *(b"", b"[]", b"\xff\0\0", b"[" * 100_000, text[:-1].encode()),
        text.replace('"command"', '"command": "rm a", "command"').encode(),
        json.dumps(call | {"cwd": "relative"}).encode(),
        json.dumps(call | {"hook_event_name": "BeforeTool"}).encode(),
        json.dumps(call | {"tool_input": {"command": "ls \0"}}).encode(),
        json.dumps(call | {"tool_input": {"command": 7}}).encode(),
        text.encode() + b" " * 2**26,
    ):
        reply = hook.send_bytes(data, "PreToolUse")
        assert not reply.runs and "Traceback" not in reply.stderr, data[:200]


def test_a_store_that_cannot_be_written_refuses(hook, tmp_path):
    (tmp_path / "a file").touch()
    hook.env["SAYSO_HOME"] = str(tmp_path / "a file/state")
    assert hook.shell("ls").verdict == "deny"


def test_an_odd_state_folder_works(trusted, tmp_path, monkeypatch):
    trusted.home = tmp_path / ("it's $long é " * 10)
    monkeypatch.setenv("SAYSO_HOME", str(trusted.home))
    hook = Installed("claude", trusted)
    monkeypatch.delenv("SAYSO_HOME")  # as for a host that was started from a desktop
    assert hook.shell("ls").verdict == "allow"
    pid = hook.resident()
    assert residents.stop(str(trusted.home)) == [pid]


def test_a_refusal_survives_a_shell_start_up_file_that_prints(codex, gemini, user_home):
    (user_home / ".bashrc").write_text("echo welcome\n")
    gemini.env["SHLVL"] = "2"
    assert gemini.shell("touch a").status == 0
    gemini.env["SHLVL"] = "1"
    for host in (codex, gemini):
        refused = host.shell("touch a")
        assert (refused.status, refused.stderr) == (2, refused.reason)
        assert host.shell("ls").status == 0
