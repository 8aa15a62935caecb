"""Runs one program confined, and waits for it.

bubblewrap builds the namespaces, and the run's keeper hands them over. Entering them here, rather
than starting the program under bubblewrap, lets Landlock come last (it forbids mounting) and
lets the program inherit its caller's streams and resource limits.

A hook loads this file by its path under `python -I -S` for every command, so it does without
`os` and `ctypes`, which would take as long to load as all the rest.
"""

import _ctypes
import _signal  # type: ignore[import-not-found]
import _socket
import marshal
import posix
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    Message = dict[str, Any]

NOT_RUN = 125

_FORWARDED = ("HUP", "INT", "QUIT", "TERM", "USR1", "USR2", "WINCH", "CONT", "TSTP")
_PR_SET_DUMPABLE, _PR_SET_SECCOMP, _PR_CAPBSET_DROP, _PR_SET_NO_NEW_PRIVS = 4, 22, 24, 38
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_REFER, _RESOLVE_UNIX = 1 << 13, 1 << 16
_TIOCSCTTY = 0x540E
_libc = _ctypes.dlopen(None)  # type: ignore[arg-type]


class _Long(_ctypes._SimpleCData):  # type: ignore[type-arg]
    _type_ = "l"


class _Pointer(_ctypes._SimpleCData):  # type: ignore[type-arg]
    _type_ = "z"


class _Int(_ctypes._SimpleCData):  # type: ignore[type-arg]
    _type_ = "i"


class _Function(_ctypes.CFuncPtr):
    _flags_ = _ctypes.FUNCFLAG_CDECL | _ctypes.FUNCFLAG_USE_ERRNO
    _restype_ = _Int


def launch(plan: "Message", argv: "list[Any]", environ: "dict[bytes, bytes]") -> int:
    """The program's status, or 125 if it did not run. Call it once, with no other thread."""
    try:
        if "arguments" in plan:
            sys.path.append(__file__.rsplit("/", 3)[0])
            from sayso.sandbox.nested import launch_nested

            return launch_nested(plan, argv, environ)
        keeper = connect(plan["folder"])
        send(keeper, {"plan": plan, "environ": dict(environ), "cwd": posix.getcwd()})
        setup, namespaces = receive(keeper)
        if "error" in setup:
            raise OSError(setup["error"])
        *of_the_run, mounts, user = namespaces
        for namespace in of_the_run:
            _call("setns", namespace, 0)
        signals = [getattr(_signal, f"SIG{name}") for name in _FORWARDED]
        mask = _signal.pthread_sigmask(_signal.SIG_BLOCK, signals)
        child = posix.fork()
    except Exception as error:
        return _refuse(error)
    if child == 0:
        try:
            _enter(setup, mounts, user, plan.get("terminal"))
            _signal.pthread_sigmask(_signal.SIG_SETMASK, mask)
            _become(argv, setup["environ"])
        except BaseException as error:
            _refuse(error)
        finally:
            posix._exit(NOT_RUN)
    for number in signals:
        _signal.signal(number, lambda number, _: _forward(child, number))
    _signal.pthread_sigmask(_signal.SIG_SETMASK, mask)
    return _wait(keeper, child)


def landlock_holds_sockets() -> bool:
    """Whether this kernel can tell the command's own Unix sockets from the machine's."""
    try:
        return _call("syscall", _CREATE_RULESET, 0, 0, 1) >= 9  # the version of its interface
    except OSError:
        return False


def send(connection: "Any", message: "Message", descriptors: "list[int] | None" = None) -> None:
    data = marshal.dumps(message)
    packed = b"".join(each.to_bytes(4, sys.byteorder) for each in descriptors or ())
    rights = [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, packed)] if packed else []
    connection.sendmsg([len(data).to_bytes(8)], rights, _socket.MSG_NOSIGNAL)
    connection.sendall(data, _socket.MSG_NOSIGNAL)


def receive(connection: "Any") -> "tuple[Message, list[int]]":
    head, rights, _, _ = connection.recvmsg(8, 256, _socket.MSG_CMSG_CLOEXEC)
    data, size = b"", int.from_bytes(head)
    while len(data) < size and (more := connection.recv(size - len(data))):
        data += more
    if not data or len(data) < size:
        raise ConnectionError("the run's sandbox has ended")
    return marshal.loads(data), [*memoryview(rights[0][2]).cast("i")] if rights else []


def connect(folder: str) -> "Any":
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        held = posix.open(folder, posix.O_PATH)  # a socket's whole path may be only about 100 bytes
        try:
            connection.connect(f"/proc/self/fd/{held}/socket")
        finally:
            posix.close(held)
    except (FileNotFoundError, ConnectionRefusedError):
        raise ConnectionError("the run's sandbox has ended") from None
    return connection


def _enter(setup: "Message", mounts: int, user: int, terminal: "int | None") -> None:
    # Until it becomes the program, this process holds the secret variables.
    _call("prctl", _PR_SET_DUMPABLE, 0, 0, 0, 0)
    posix.setsid()
    if terminal is not None:
        _call("ioctl", terminal, _TIOCSCTTY, 0)
    _call("setns", mounts, 0)
    _call("setns", user, 0)
    posix.chdir(setup["cwd"])
    _call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    for capability in range(setup["capabilities"]):
        _call("prctl", _PR_CAPBSET_DROP, capability, 0, 0, 0)
    if setup["socket_folders"] is not None:
        _hold_sockets(setup["socket_folders"])
    rules = setup["seccomp"]
    length = (len(rules) // 8).to_bytes(2, sys.byteorder).ljust(_ctypes.sizeof(_Pointer), b"\0")
    _call("prctl", _PR_SET_SECCOMP, 2, length + bytes(_Pointer(rules)), 0, 0)
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):  # which Python ignores
        _signal.signal(number, _signal.SIG_DFL)


def _hold_sockets(own_folders: "list[str]") -> None:
    """It reaches the Unix sockets that it makes itself, and those in the run's own folders."""
    handled = (_REFER | _RESOLVE_UNIX).to_bytes(8, sys.byteorder)
    ruleset = _call("syscall", _CREATE_RULESET, handled, 8, 0)
    # Any ruleset forbids moving a file between folders unless it says otherwise.
    for folder, right in (("/", _REFER), *((each, _RESOLVE_UNIX) for each in own_folders)):
        beneath = posix.open(folder, posix.O_PATH).to_bytes(4, sys.byteorder)
        _call("syscall", _ADD_RULE, ruleset, 1, right.to_bytes(8, sys.byteorder) + beneath, 0)
    _call("syscall", _RESTRICT_SELF, ruleset, 0)


def _become(argv: "list[Any]", environ: "dict[bytes, bytes]") -> "NoReturn":
    program = argv[0] if isinstance(argv[0], bytes) else _encoded(argv[0])
    folders = environ.get(b"PATH", b"/usr/bin:/bin").split(b":")
    for path in [program] if b"/" in program else (f + b"/" + program for f in folders if f):
        try:
            posix.execve(path, argv, environ)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            continue
    raise OSError(f"there is no program {program.decode(errors='replace')} in the sandbox")


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _forward(child: int, number: int) -> None:
    # Its group has no parent in its session, and the kernel stops such a group only by force.
    stops = number == _signal.SIGTSTP
    for target in (-child, child):  # the second, if it has not made its group yet
        try:
            posix.kill(target, _signal.SIGSTOP if stops else number)
            break
        except OSError:
            continue
    if stops:
        posix.kill(posix.getpid(), _signal.SIGSTOP)


def _wait(keeper: "Any", child: int) -> int:
    """Should this process be killed, the keeper ends the program."""
    _tell(keeper, {"pid": child})
    status = posix.waitstatus_to_exitcode(posix.waitpid(child, 0)[1])
    status = status if status >= 0 else 128 - status
    _tell(keeper, {"status": status})
    try:
        posix.write(2, _encoded(receive(keeper)[0]["notes"]))
    except OSError:
        return status
    return status


def _tell(keeper: "Any", message: "Message") -> None:
    try:
        send(keeper, message)
    except OSError:  # the run is over, and has taken the program with it
        return


def _call(function: str, *arguments: "int | bytes") -> int:
    words = (_Long(each) if isinstance(each, int) else each for each in arguments)
    result: int = _Function(_ctypes.dlsym(_libc, function))(*words)
    if result < 0:
        raise OSError(f"{function}: {posix.strerror(_ctypes.get_errno())}")
    return result


def _refuse(error: BaseException) -> int:
    posix.write(2, _encoded(f"Sayso could not confine this command, so it did not run: {error}\n"))
    return NOT_RUN


def main(descriptor: str, *argv: str) -> "NoReturn":
    """Takes the plan from an open file."""
    with open(int(descriptor), "rb") as file:
        plan = marshal.loads(file.read())
    # Python may have added LC_CTYPE to its own copy.
    with open("/proc/self/environ", "rb") as file:
        pairs = (each.partition(b"=") for each in file.read().split(b"\0") if each)
        environ = {name: value for name, _, value in pairs}
    posix._exit(launch(plan, list(argv), environ))
