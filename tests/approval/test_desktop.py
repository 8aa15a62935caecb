"""Desktop notifications, through the real notify-send and dunst on a session bus of our own."""

import json
import os
import shutil
import subprocess
from contextlib import ExitStack

import pytest

from sayso.base.errors import RefusedError
from sayso.gate.approvals import desktop
from sayso.gate.home import Home
from tests.server.serving import eventually
from tests.workspace import shell

# It lists no services, so it starts none.
BUS = """<busconfig><listen>unix:abstract={}</listen><policy context="default">
<allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>"""


@pytest.fixture
def shown(tmp_path, monkeypatch):
    """Gives what the desktop has shown, newest first."""
    if missing := [
        p for p in ("Xvfb", "dbus-daemon", "dunst", "notify-send") if not shutil.which(p)
    ]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{missing[0]} is not installed")

    def start(*words):
        process = stack.enter_context(subprocess.Popen(words, stdout=subprocess.PIPE, text=True))
        stack.callback(process.terminate)
        return process.stdout

    def control(word):
        return subprocess.run(["dunstctl", word], env=session, capture_output=True, text=True)

    def history():
        control("close-all")
        listed = json.loads(control("history").stdout)["data"][0]
        return [each["body"]["data"] for each in listed]

    with ExitStack() as stack:
        monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
        (config := tmp_path / "bus.conf").write_text(BUS.format(f"sayso-{os.urandom(6).hex()}"))
        monkeypatch.setenv("DISPLAY", ":" + start("Xvfb", "-displayfd", "1").readline().strip())
        bus = start("dbus-daemon", f"--config-file={config}", "--print-address").readline().strip()
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", bus)
        session = dict(os.environ)
        start("dunst")
        eventually(lambda: control("count").returncode == 0)
        yield history


def fake_program(tmp_path, monkeypatch, name, script):
    (program := tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    return program


def test_a_waiting_request_is_shown_once_as_plain_text(coding, shown, monkeypatch):
    run = coding.run()
    run.authorize(*shell("rm -rf while-off"))
    desktop.turn_on(Home.open())
    monkeypatch.delenv("DBUS_SESSION_BUS_ADDRESS")  # as an MCP host starts its servers
    request = run.authorize(*shell(r"TOKEN=hunter2 rm -rf '<b>가</b> & \n'")).request
    run.authorize(*shell("rm -rf in-the-same-burst"))
    eventually(lambda: len(shown()) > 1)
    body, _welcome = shown()
    assert body.startswith(f"sayso approve {request}\nassistant: $ TOKEN=[redacted ")
    assert body.endswith(r"rm -rf '&lt;b&gt;가&lt;/b&gt; &amp; \n'")


def test_a_desktop_that_hangs_or_has_gone_holds_up_no_decision(coding, tmp_path, monkeypatch):
    program = fake_program(tmp_path, monkeypatch, "notify-send", "")
    desktop.turn_on(Home.open())
    go, done = tmp_path / "go", tmp_path / "done"
    program.write_text(f"#!/bin/sh\nuntil [ -e {go} ]; do /bin/sleep 0.05; done; : > {done}\n")
    assert coding.run().authorize(*shell("rm -rf a")).verdict == "ask"
    go.touch()
    eventually(done.exists)  # so it was still running, and had not been given up on
    monkeypatch.setattr(desktop, "QUIET_SECONDS", 0)
    program.unlink()
    assert coding.run().authorize(*shell("rm -rf b")).verdict == "ask"
    (coding.home / "notify.json").write_text("{")
    assert coding.run().authorize(*shell("rm -rf c")).verdict == "ask"


def test_it_stays_off_if_nothing_can_be_shown(tmp_path, monkeypatch):
    fake_program(tmp_path, monkeypatch, "notify-send", "exit 1")
    with pytest.raises(RefusedError, match="could not show"):
        desktop.turn_on(Home.open())
    assert not desktop.is_on(Home.open())


def test_osascript_gets_the_text_as_arguments_and_never_as_script(tmp_path, monkeypatch):
    said, text = tmp_path / "said", '-e " & beep & "'
    program = fake_program(tmp_path, monkeypatch, "osascript", f'printf "%s\\0" "$@" > {said}')
    desktop.Desktop(str(program), {}).start("Sayso", text).wait()
    option, script, *rest = said.read_text().split("\0")[:-1]
    assert (option, "beep" in script, rest) == ("-e", False, ["--", "Sayso", text])
