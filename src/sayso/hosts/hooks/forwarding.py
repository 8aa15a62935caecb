"""Hands the host's bytes to the resident process, and prints the reply.

`client.py` loads it by its path for every tool call, so it imports only what is built into Python.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import posix
import sys

# Each setting of these has a resident process of its own, which reads them once.
SETTINGS = b"""HOME CLAUDE_CONFIG_DIR CODEX_HOME GEMINI_CLI_HOME SAYSO_DATABASE_URL SAYSO_SERVER
    SAYSO_KEY KUBECONFIG DOCKER_HOST DOCKER_CONTEXT DOCKER_CONFIG DATABASE_URL DIRECT_URL DB_HOST
    PGHOST PGHOSTADDR MYSQL_HOST GH_REPO GH_HOST GITLAB_HOST GIT_CONFIG_GLOBAL""".split()
FORWARDED = (b"SAYSO_", b"CLAUDE_", b"GEMINI_", b"SHLVL", b"BASH_ENV")


def ask_resident(folder: bytes, name: str, request: bytes) -> tuple[bytes, bytes]:
    """The reply, and the process id of a worker that took the request and then fell silent.

    A reply is the status, a line for stdout, text for stderr and a NUL. All else is no answer.
    """
    connection, worker = _socket.socket(_socket.AF_UNIX), b""
    try:
        posix.chdir(folder)  # a socket's whole path may be no longer than about 100 bytes
        status = posix.stat(".")
        if status.st_uid == posix.getuid() and not status.st_mode & 0o077:
            connection.settimeout(0.005)
            connection.connect(name)
            if worker := greeting(connection):
                connection.settimeout(0.75)  # while it works, it sends a blank every 0.1 s
                connection.sendall(b"%16d%b" % (len(request), request))
                return b"".join(iter(lambda: connection.recv(65536), b"")).lstrip(), b""
    except TimeoutError:
        return b"", worker
    except OSError:
        pass
    finally:
        connection.close()
    return b"", b""


def greeting(connection: "_socket.socket") -> bytes:
    """A busy machine gets more time. A stopped process, where Linux shows it, gets none."""
    try:
        return connection.recv(16)
    except TimeoutError:
        if sys.platform == "linux":
            pid = connection.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED)
            with open(f"/proc/{pid}/stat", "rb") as file:
                if b") T " in file.read():
                    raise
    connection.settimeout(0.25)
    return connection.recv(16)


def finish(reply: bytes, output: int) -> None:
    for stream, text in zip((output, 2), reply[1:-1].split(b"\n", 1), strict=True):
        while text:
            text = text[posix.write(stream, text) :]
    posix._exit(int(reply[:1]))


def fail(cause: object) -> None:
    """Every host blocks the call on status 2 with a message."""
    finish(f"2\nSayso's hook failed: {cause!a}. Try `sayso doctor`.\n\0".encode(), 2)


def answer(client: str) -> None:
    host, seconds, state, *server = (word.encode(errors="surrogateescape") for word in sys.argv[1:])
    _signal.signal(_signal.SIGALRM, lambda *_: fail("it ran out of time"))
    _signal.alarm(int(seconds))
    output = posix.dup(1)
    posix.dup2(2, 1)  # one stray line on standard output would let the call run
    environ = posix.environ | ({b"SAYSO_SERVER": server[0]} if server else {})
    state = environ.get(b"SAYSO_HOME") or state
    if state.startswith(b"~/"):
        state = environ[b"HOME"] + state[1:]
    if not state.startswith(b"/"):
        state = posix.getcwdb() + b"/" + state
    code = posix.stat(client)
    identity = repr([sys.executable, code.st_ino, code.st_ctime_ns, *map(environ.get, SETTINGS)])
    name = f"{int.from_bytes(identity.encode()) % (2**64 - 59):x}.sock"
    variables = [k + b"=" + v for k, v in environ.items() if k.startswith(FORWARDED)]
    payload = b"".join(iter(lambda: posix.read(0, 1 << 20), b""))
    request = b"\0".join([host, seconds, b"%d" % posix.getppid(), *variables, b"", payload])
    reply, silent = ask_resident(state + b"/resident", name, request)
    if not reply.endswith(b"\0"):
        import site

        sys.path.append(client.rsplit("/", 4)[0])  # this very Sayso, wherever it is installed
        site.main()
        from sayso.hosts.hooks.without_resident import answer_alone

        reply = answer_alone(state, name, request, int(silent or 0))
    finish(reply, output)


def forward(client: str) -> None:
    try:
        answer(client)
    except BaseException as error:
        fail(error)
