"""Runs a command on this process's own streams, as a shell would."""

import fcntl
import os
import select
import signal
import subprocess
import termios
import tty
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from sayso.sandbox.process import start
from sayso.sandbox.running import exit_status, hand_over, shell_words

_PASSED_ON = ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2")
_TAIL = 20_000


def run_attached(plan: dict[str, Any] | None, command: str, cwd: str | None) -> tuple[int, str]:
    """Its status, and the end of what it printed if it was confined."""
    with ExitStack() as stack:
        if plan is None:
            process = start(None, shell_words(command), cwd)
            # The terminal sends these two to the command itself.
            typed = ("SIGINT", "SIGQUIT") if any(map(os.isatty, (0, 1, 2))) else ()
            _pass_signals(process, stack, typed)
            process.wait()
            return exit_status(process), ""
        streams: dict[int, int] = {}
        routes: dict[int, int] = {}
        terminals = [each for each in (0, 1, 2) if os.isatty(each)]
        master = _own_terminal(terminals, streams, routes, stack) if terminals else None
        _pipes(streams, routes)
        named = {("stdin", "stdout", "stderr")[number]: fd for number, fd in streams.items()}
        plan = plan | {"terminal": terminals[0] if terminals else None}
        process = start(plan, shell_words(command), cwd, process_group=0, **named)
        for descriptor in set(streams.values()):
            os.close(descriptor)
        _pass_signals(process, stack, ())
        tail = _relay(process, routes, master)
        for source, sink in routes.items():
            if source not in (0, master):
                hand_over(open(source, "rb", buffering=0), sink)  # noqa: SIM115
        return exit_status(process), tail.decode(errors="replace")


def _own_terminal(
    terminals: list[int], streams: dict[int, int], routes: dict[int, int], stack: ExitStack
) -> int:
    """On the person's own, whatever it left running could read what they type next."""
    master, slave = os.openpty()
    stack.callback(os.close, master)
    streams.update(dict.fromkeys(terminals, slave))
    routes[master] = terminals[-1]
    before, settings = termios.tcgetattr(terminals[0]), termios.tcgetattr(terminals[0])
    if terminals[:2] == [0, 1] and _is_in_foreground():
        routes[0] = master
        tty.setraw(0, termios.TCSADRAIN)
        stack.callback(termios.tcsetattr, 0, termios.TCSADRAIN, before)
    else:  # it shares the terminal, as in a pipeline, so that keeps its echo and its line ends
        settings[1] &= ~termios.OPOST
        settings[3] &= ~termios.ECHO
        if terminals[0] == 0 and _is_in_foreground():
            routes[0] = master
    termios.tcsetattr(slave, termios.TCSANOW, settings)

    def resize(*_: object) -> None:
        fcntl.ioctl(
            master, termios.TIOCSWINSZ, fcntl.ioctl(terminals[0], termios.TIOCGWINSZ, b"\0" * 8)
        )

    resize()
    _handle(signal.SIGWINCH, resize, stack)
    return master


def _is_in_foreground() -> bool:
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:  # not this process's controlling terminal, so no job control applies
        return True


def _pipes(streams: dict[int, int], routes: dict[int, int]) -> None:
    """Output passes through here, where a failure can be recognised. One file stays one pipe."""
    for number in (1, 2):
        if number == 2 and not os.isatty(1) and os.path.sameopenfile(1, 2):
            streams[2] = streams[1]
        elif number not in streams:
            source, streams[number] = os.pipe()
            routes[source] = number


def _relay(process: subprocess.Popen[bytes], routes: dict[int, int], master: int | None) -> bytes:
    tail, typed, exited = b"", b"", os.pidfd_open(process.pid)
    if master is not None:
        os.set_blocking(master, False)
    last_rounds = 32  # enough to empty a terminal, while a server may print for ever
    while last_rounds:
        ended = process.poll() is not None
        sources = [each for each in routes if each != 0 or not (ended or typed)]
        waits = [master] if typed and master is not None else []
        ready, room, _ = select.select([*sources, exited], waits, [])
        if ended:
            last_rounds = last_rounds - 1 if ready != [exited] else 0
        if room:
            with suppress(OSError):
                typed = typed[os.write(room[0], typed) :]
        for source in set(ready) - {exited}:
            data = _read(source)
            if source == 0:
                typed += data or b"\x04"
            elif _write(routes[source], data):
                tail = (tail + data)[-_TAIL:]
            else:
                data = b""
            if not data:
                del routes[source]
                if source not in (0, master):
                    os.close(source)  # so that the command sees a reader that has gone
    os.close(exited)
    return tail


def _read(source: int) -> bytes:
    try:
        return os.read(source, 1 << 16)
    except OSError:  # a terminal that nobody has open any more
        return b""


def _write(sink: int, data: bytes) -> bool:
    while data:
        try:
            data = data[os.write(sink, data) :]
        except BlockingIOError:
            select.select([], [sink], [])
        except OSError:
            return False
    return True


def _pass_signals(
    process: subprocess.Popen[bytes], stack: ExitStack, ignored: tuple[str, ...]
) -> None:
    def pass_on(number: int, _: object) -> None:
        if signal.Signals(number).name not in ignored:
            process.send_signal(number)

    for name in _PASSED_ON:
        _handle(getattr(signal, name), pass_on, stack)


def _handle(number: int, handler: Callable[[int, Any], None], stack: ExitStack) -> None:
    stack.callback(signal.signal, number, signal.signal(number, handler))
