"""The first process in a run's namespaces. When it ends, the kernel ends all the others.

It does for the keeper what can only be done from inside: it makes sockets on the run's loopback,
and has bubblewrap build each view of the files.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import os

from sayso.sandbox.launch import receive, send


def main(descriptor: str, bwrap: str) -> None:
    keeper = _socket.socket(fileno=int(descriptor))
    os.set_inheritable(keeper.fileno(), False)
    _signal.signal(_signal.SIGCHLD, _signal.SIG_IGN)  # orphans are reaped
    _signal.signal(_signal.SIGINT, _signal.SIG_IGN)
    made = _namespaces("self", "user", "pid", "net", "ipc")
    answer: dict[str, str] = {}
    while True:
        send(keeper, answer, made)
        for each in made:
            os.close(each)
        try:
            request, given = receive(keeper)
        except OSError:
            return
        try:
            answer, made = {}, _view(bwrap, *given) if given else _listen(**request)
        except OSError as error:
            answer, made = {"error": str(error)}, []


def _listen(address: str, port: int) -> list[int]:
    listener = _socket.socket(_socket.AF_INET6 if ":" in address else _socket.AF_INET)
    try:
        listener.bind((address, port))
        listener.listen(128)
        return [listener.detach()]
    finally:
        listener.close()


def _view(bwrap: str, arguments: int) -> list[int]:
    """A shell stays in the new namespaces only until they have been opened."""
    (their_input, our_input), (our_output, their_output) = os.pipe(), os.pipe()
    with open(our_input, "wb"), open(our_output, errors="replace") as output:
        streams = ((their_input, 0), (their_output, 1), (their_output, 2), (arguments, 99))
        try:
            os.posix_spawn(
                bwrap,
                [bwrap, "--args", "99", "/bin/sh", "-c", "echo $$; read _"],
                {},
                file_actions=[(os.POSIX_SPAWN_DUP2, *pair) for pair in streams],
                setsigdef=[_signal.SIGCHLD],
            )
        finally:
            for each in (their_input, their_output, arguments):
                os.close(each)
        if not (pid := output.readline().strip()).isdigit():
            raise OSError(pid or "bubblewrap ended without a word")
        if not os.statvfs(f"/proc/{pid}/root").f_flag & os.ST_RDONLY:
            raise OSError("bubblewrap left the machine's files writable")
        return [*_namespaces(pid, "mnt", "user"), os.open(f"/proc/{pid}/root", os.O_PATH)]


def _namespaces(process: str, *kinds: str) -> list[int]:
    return [os.open(f"/proc/{process}/ns/{kind}", os.O_RDONLY) for kind in kinds]
