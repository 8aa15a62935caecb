"""The system calls that would reach past the namespaces. libseccomp compiles the filter."""

import ctypes
import errno
import os
import socket
import termios
from collections.abc import Iterator
from functools import cache

from sayso.sandbox.programs import SandboxError

_ALLOW, _ERRNO = 0x7FFF0000, 0x00050000
_GREATER, _MASKED_EQUAL = 6, 7
_LOW_HALF = 0xFFFFFFFF  # the kernel ignores the rest of these arguments
_TIOCLINUX = 0x541C
_AF_NETLINK = 16
# The kernel's key store has no namespace, and io_uring makes sockets unseen by a filter.
_ABSENT = ("add_key", "keyctl", "request_key", "io_uring_setup")
_REFUSED = ("mount", "fsopen", "open_tree", "move_mount", "mount_setattr", "pivot_root", "syslog")


class _Comparison(ctypes.Structure):
    _fields_ = (
        ("argument", ctypes.c_uint),
        ("operator", ctypes.c_int),
        ("first", ctypes.c_uint64),
        ("second", ctypes.c_uint64),
    )


@cache
def seccomp_filter(*, unix_sockets: bool) -> bytes:
    try:
        library = ctypes.CDLL("libseccomp.so.2")
    except OSError:
        raise SandboxError("libseccomp is not installed") from None
    library.seccomp_init.restype = ctypes.c_void_p
    context = ctypes.c_void_p(library.seccomp_init(ctypes.c_uint32(_ALLOW)))
    failed = 0
    for name, error, tests in _rules(unix_sockets):
        number = library.seccomp_syscall_resolve_name(name.encode())
        array = (_Comparison * len(tests))(*tests)
        failed |= library.seccomp_rule_add_array(context, _ERRNO | error, number, len(tests), array)
    with open(os.memfd_create("seccomp"), "w+b") as file:
        failed |= library.seccomp_export_bpf(context, file.fileno())
        library.seccomp_release(context)
        if failed:
            raise SandboxError("libseccomp is too old; version 2.5.2 or later is needed")
        file.seek(0)
        return file.read()


def _rules(unix_sockets: bool) -> Iterator[tuple[str, int, list[_Comparison]]]:
    yield from ((name, errno.ENOSYS, []) for name in _ABSENT)
    yield from ((name, errno.EPERM, []) for name in _REFUSED)
    for typing in (termios.TIOCSTI, _TIOCLINUX):
        yield "ioctl", errno.EPERM, [_Comparison(1, _MASKED_EQUAL, _LOW_HALF, typing)]
    # Among the rarer families is vsock, which leads from any namespace to a VM's host.
    yield "socket", errno.EAFNOSUPPORT, [_Comparison(0, _GREATER, _AF_NETLINK)]
    if not unix_sockets:
        unix = _Comparison(0, _MASKED_EQUAL, _LOW_HALF, socket.AF_UNIX)
        yield "socket", errno.EPERM, [unix]
        for kind in (socket.SOCK_DGRAM, socket.SOCK_RAW):  # such a pair can send to any path
            yield "socketpair", errno.EPERM, [unix, _Comparison(1, _MASKED_EQUAL, 0xF, kind)]
