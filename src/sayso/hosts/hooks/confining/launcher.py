"""Starts a host's shell command as its ticket says: `python -I -S launcher.py TICKETS HOW ...`.

A hook leaves a ticket for each command that it lets through. Like the hook's client, this runs
for every command, so it imports only what is built into Python.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import marshal
import posix
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    Ticket = dict[str, Any]

NOT_RUN = 125
IN_ANOTHER_SANDBOX = "Sayso cannot confine this command inside the host's own sandbox"

# How Claude Code ends the text of a command, so that a `cd` lasts to the next.
_SAVES_FOLDER = " && pwd -P >| "
_FOLDER_DESCRIPTOR = 9


def by_name(tickets: str, name: str) -> "NoReturn":
    """For Codex and Gemini. What runs is the ticket's command, and not what follows its name."""
    ticket = _read(f"{tickets}/{name}") if name.isalnum() else None
    if ticket is None:
        _refuse("Sayso has no record of allowing this command")
    _check_folder(ticket)
    plan = ticket["plan"] if _spend(ticket) and _has_sockets() else ticket["nested_plan"]
    if plan is None:
        _refuse(IN_ANOTHER_SANDBOX, "Ask to run it outside that one.")
    posix._exit(_launch(plan, ["bash", "-c", ticket["command"]]))


def by_text(tickets: str, text: str) -> "NoReturn":
    """For Claude, which sends the person's own `!` commands here too. Those have no ticket."""
    shell = posix.environ.get(b"SHELL", b"bash").decode(errors="surrogateescape")
    body, saves, file = text.rpartition(_SAVES_FOLDER)
    pending = [t for name in posix.listdir(tickets) if (t := _read(f"{tickets}/{name}"))]
    pending = [each for each in pending if not _is_over(each)]
    fitting = [each for each in pending if saves and _evaluates(body, each["command"])]
    if not fitting and any(each["plan"] and not each["shared"] for each in pending):
        _refuse("Sayso is waiting to confine a command, and this is not the one that it checked")
    ticket = max(fitting, key=_precedence, default=None)
    spent = _share(fitting) if len(fitting) > 1 else ticket and _spend(ticket)
    if not (ticket and ticket["plan"]):
        for number in (_signal.SIGPIPE, _signal.SIGXFSZ):  # which Python ignores
            _signal.signal(number, _signal.SIG_DFL)
        posix.execv("/bin/sh", ["sh", "-c", 'exec "$0" -c "$1"', shell, text])
    if not spent:
        _refuse(IN_ANOTHER_SANDBOX, "Send it again.")
    _check_folder(ticket)
    _open_for_folder(file)
    text = f"{body} {_FOLDER_DESCRIPTOR}>&- && pwd -P >&{_FOLDER_DESCRIPTOR}"
    posix._exit(_launch(ticket["plan"], [shell, "-c", text]))


def _evaluates(body: str, command: str) -> bool:
    quoted = "'" + command.replace("'", "'\"'\"'") + "'"
    spellings = (quoted, command) if len(command.split()) == 1 and "'" not in command else (quoted,)
    return body.removesuffix(" < /dev/null").endswith(tuple(f" eval {s}" for s in spellings))


def _precedence(ticket: "Ticket") -> tuple[bool, bool, float]:
    return bool(ticket["plan"]), _is_here(ticket), ticket["made"]


def _is_over(ticket: "Ticket") -> bool:
    """No hook hears of a call that the host's rules or its dialog refused, but its log does."""
    try:
        with open(ticket["transcript"], "rb") as file:
            file.seek(ticket["transcript_size"])  # some providers use a call's id again
            rows = [row for row in file if b'"is_error":true' in row]
    except OSError:
        return False
    if is_over := any(ticket["call"] in _failed_calls(row) for row in rows):
        _spend(ticket)
    return is_over


def _failed_calls(row: bytes) -> "list[str]":
    """The row is parsed, since the same words can be among arguments that the agent writes."""
    import json

    try:
        results = (b for b in json.loads(row)["message"]["content"] if b["type"] == "tool_result")
        return [each["tool_use_id"] for each in results if each.get("is_error")]
    except (ValueError, LookupError, TypeError, RecursionError):
        return []


def _open_for_folder(file: str) -> None:
    """The sandbox has a temp folder of its own, so the file is opened out here."""
    if file.startswith("'"):
        file = file[1:-1].replace("'\"'\"'", "'")
    flags = posix.O_WRONLY | posix.O_CREAT | posix.O_TRUNC | posix.O_NOFOLLOW
    posix.dup2(posix.open(file, flags, 0o600), _FOLDER_DESCRIPTOR)
    posix.set_inheritable(_FOLDER_DESCRIPTOR, True)


def _read(path: str) -> "Ticket | None":
    try:
        with open(path, "rb") as file:
            shared = is_shared(posix.fstat(file.fileno()).st_mode)
            return {**marshal.loads(file.read()), "path": path, "shared": shared}
    except FileNotFoundError:
        return None


def _spend(ticket: "Ticket") -> bool:
    """Inside a host's own sandbox, tickets can be read but not removed."""
    try:
        posix.unlink(ticket["path"])
    except OSError:
        return False
    return True


def _share(tickets: "list[Ticket]") -> bool:
    """Nothing tells which of several calls with one text this is. Were it to spend another's
    ticket, that call could find none, and run bare. So each stays until its own call is over."""
    marked = False
    for ticket in tickets:
        try:
            posix.chmod(ticket["path"], 0o400)
        except OSError:
            continue
        marked = True
    return marked


def is_shared(mode: int) -> bool:
    return not mode & 0o200


def _has_sockets() -> bool:
    """Codex's sandbox refuses them, also where it happens to leave the tickets writable."""
    try:
        _socket.socket(_socket.AF_INET).close()
    except PermissionError:
        return False
    return True


def _is_here(ticket: "Ticket") -> bool:
    return bool(ticket["folder"] == posix.getcwd())


def _check_folder(ticket: "Ticket") -> None:
    if not _is_here(ticket):
        _refuse(f"Sayso checked this command for {ticket['folder']}, not {posix.getcwd()}")


def _launch(plan: "Any", words: list[str]) -> int:
    sys.path.append(__file__.rsplit("/", 4)[0] + "/sandbox")
    from launch import launch  # type: ignore[import-not-found]

    return int(launch(plan, words, dict(posix.environ)))


def _refuse(cause: str, advice: str = "") -> "NoReturn":
    posix.write(2, f"{cause}, so it did not run. {advice}\n".encode(errors="replace"))
    posix._exit(NOT_RUN)


if __name__ == "__main__":
    try:
        (by_text if sys.argv[2] == "text" else by_name)(sys.argv[1], sys.argv[3])
    except Exception as error:
        _refuse(f"Sayso could not confine this command ({error!a})", "Try `sayso doctor`.")
