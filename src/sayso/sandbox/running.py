"""Runs a command for an application: with a time limit, and its output captured."""

import os
import selectors
import shutil
import signal
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import IO, Any, NamedTuple

from sayso.sandbox.process import start

MOST_OUTPUT = 10 << 20
_GRACE = 2.0
_LOOK_EVERY = 0.05


class Captured(NamedTuple):
    status: int
    stdout: str
    stderr: str
    timed_out: bool


def shell_words(command: str) -> list[str]:
    """Commands are judged as bash reads them."""
    return [shutil.which("bash", path=os.defpath) or "bash", "-c", command]


def run_captured(
    plan: dict[str, Any] | None,
    command: str,
    cwd: str | None,
    *,
    timeout: float | None,
    stdin: str | bytes | None,
    environ: Mapping[str, str] | None,
) -> Captured:
    """Output goes to pipes that are read until the command ends, not until its servers do."""
    import tempfile

    with tempfile.TemporaryFile() as given:
        given.write(stdin.encode() if isinstance(stdin, str) else stdin or b"")
        given.seek(0)
        streams = {"stdin": given, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = start(
            plan, shell_words(command), cwd, env=environ, start_new_session=True, **streams
        )
    assert process.stdout and process.stderr
    output = {process.stdout: _Ends(), process.stderr: _Ends()}
    try:
        timed_out = not _read_until_exit(process, output, timeout)
        if timed_out:
            _signal_group(process, signal.SIGTERM)
            _read_until_exit(process, output, _GRACE)
            _signal_group(process, signal.SIGKILL)
    except BaseException:
        _signal_group(process, signal.SIGKILL)
        raise
    finally:
        process.wait()
        for pipe in output:
            hand_over(pipe, subprocess.DEVNULL)
    out, err = (each.text() for each in output.values())
    return Captured(exit_status(process), out, err, timed_out)


def exit_status(process: subprocess.Popen[bytes]) -> int:
    return process.returncode if process.returncode >= 0 else 128 - process.returncode


def hand_over(pipe: IO[bytes], sink: int) -> None:
    """A server left in the background would die of a closed pipe, so `cat` reads on."""
    with pipe, suppress(OSError):
        os.set_blocking(pipe.fileno(), False)
        with suppress(BlockingIOError):
            if not (waiting := os.read(pipe.fileno(), 1 << 16)):
                return
            if sink != subprocess.DEVNULL:
                os.write(sink, waiting)
        os.set_blocking(pipe.fileno(), True)
        subprocess.run(
            ["/bin/sh", "-c", "exec 3<&0; cat <&3 &"],
            stdin=pipe,
            stdout=sink,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.defpath},
            start_new_session=True,
            check=False,
        )


class _Ends:
    """The start and the end of a stream, however long it gets."""

    def __init__(self) -> None:
        self._data, self._cut = bytearray(), 0

    def add(self, data: bytes) -> None:
        self._data += data
        if len(self._data) > 2 * MOST_OUTPUT:
            self._trim()

    def text(self) -> str:
        self._trim()
        gap = f"\n[{self._cut:,} bytes left out]\n".encode() if self._cut else b""
        half = MOST_OUTPUT // 2
        return (self._data[:half] + gap + self._data[half:]).decode(errors="replace")

    def _trim(self) -> None:
        if (extra := len(self._data) - MOST_OUTPUT) > 0:
            del self._data[MOST_OUTPUT // 2 : MOST_OUTPUT // 2 + extra]
            self._cut += extra


def _read_until_exit(
    process: subprocess.Popen[bytes], output: dict[IO[bytes], _Ends], seconds: float | None
) -> bool:
    deadline = None if seconds is None else time.monotonic() + seconds
    with selectors.DefaultSelector() as selector:
        for pipe, kept in output.items():
            selector.register(pipe, selectors.EVENT_READ, kept)
        while True:
            ended = process.poll() is not None
            if selector.get_map():
                for key, _ in selector.select(0 if ended else _LOOK_EVERY):
                    key.data.add(data := os.read(key.fd, 1 << 20))  # all that a pipe can hold
                    if not data:
                        selector.unregister(key.fileobj)
            elif not ended:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_LOOK_EVERY)
            if ended or (deadline is not None and time.monotonic() > deadline):
                return ended


def _signal_group(process: subprocess.Popen[bytes], number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, number)
