"""A run's sandbox: what its commands share, and what is done before and after each."""

import os
import threading
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from sayso.core.confinement import Confinement
from sayso.sandbox.built_views import BuiltViews
from sayso.sandbox.by_products import ByProducts
from sayso.sandbox.caches import Caches
from sayso.sandbox.environment import confined_environment
from sayso.sandbox.launch import landlock_holds_sockets
from sayso.sandbox.layout import RunFolders
from sayso.sandbox.namespaces import Namespaces
from sayso.sandbox.placeholders import Placeholders
from sayso.sandbox.programs import SandboxError, trusted_program
from sayso.sandbox.relay import forward_port, serve
from sayso.sandbox.seccomp import seccomp_filter
from sayso.sandbox.sweep import Sweep
from sayso.sandbox.temp_folder import TMP, TempFolder
from sayso.sandbox.view import View


class Entry(NamedTuple):
    """What `launch` needs in order to enter, and what to look at afterwards."""

    setup: dict[str, Any]
    namespaces: list[int]
    sweep: Sweep
    temp_names: set[str]


class Enclosure:
    def __init__(self, limits: Confinement, private: str) -> None:
        self._lock = threading.Lock()
        self._ports: set[int] = set()
        self._allowed_ports: tuple[int, ...] = ()
        self._proxy: Any = None
        self._landlock = landlock_holds_sockets()
        self._seccomp = seccomp_filter(unix_sockets=self._landlock)
        bwrap = self._bwrap = trusted_program("bwrap", limits.workspace)
        self.caches = Caches(limits.state, limits.workspace[0], limits.home, dict(os.environ))
        try:
            self._namespaces = Namespaces(bwrap, self.caches.overlays())
        except SandboxError:
            self._namespaces = Namespaces(bwrap, [])
        self._views = BuiltViews(self._namespaces)
        temp = TempFolder(limits.run)
        made = ByProducts(limits.state, limits.workspace[0])
        self._folders = RunFolders(private, temp, self.caches.copies, Placeholders(), made)
        with open("/proc/sys/kernel/cap_last_cap") as file:
            self._capabilities = int(file.read()) + 1

    def admit(self, limits: Confinement, environ: dict[str, str], cwd: str) -> Entry:
        """The caller closes the namespaces."""
        temp = self._folders.temp
        with self._lock:
            temp.adopt(limits.scratch)
            view = View(limits, self._folders, environ)
            self._forward(limits.ports)
            variables = confined_environment(environ, limits.secrets, temp.for_tools())
            if limits.level == "online":
                variables |= self._admit_to_network(environ)
            shared = [p for p in (TMP, "/dev/shm") if view.mounts.is_all_own(p)]
            setup = {
                "environ": {os.fsencode(k): os.fsencode(v) for k, v in variables.items()},
                "cwd": temp.inside(cwd),
                "capabilities": self._capabilities,
                "seccomp": self._seccomp,
                "socket_folders": shared if self._landlock else None,
            }
            namespaces = [
                *self._namespaces.descriptors,
                *self._views.get(view.mounts, limits.level),
            ]
            sweep = Sweep(view, limits, self._folders.by_products)
            return Entry(setup, [*map(os.dup, namespaces)], sweep, temp.names())

    def admit_nested(self, limits: Confinement) -> Entry:
        """The copies of the caches cannot be reached from there."""
        temp = self._folders.temp
        with self._lock:
            temp.adopt(limits.scratch)
            view = View(limits, self._folders._replace(caches={}), dict(os.environ))
            setup = {
                "bwrap": self._bwrap,
                "arguments": view.mounts.arguments(),
                "seccomp": seccomp_filter(unix_sockets=False),
                "secrets": list(limits.secrets),
                "temp": temp.path,
                "tmpdir": temp.for_tools(),
            }
            return Entry(setup, [], Sweep(view, limits, self._folders.by_products), temp.names())

    def see_out(self, entry: Entry) -> list[str]:
        with self._lock:
            notes = entry.sweep.notes()  # first, so that no other failure can prevent it
            self._folders.temp.publish(entry.temp_names)
            return notes

    def close(self) -> None:
        with self._lock:
            self._namespaces.close()
            self._folders.placeholders.close()
            self._folders.temp.close()

    def _forward(self, ports: tuple[int, ...]) -> None:
        self._allowed_ports = ports
        for port in set(ports) - self._ports:
            for address in ("127.0.0.1", "::1"):
                with suppress(SandboxError):  # no IPv6, or the run's own server has the port
                    serve(self._namespaces.listen(address, port), partial(self._pass_on, port))
                    self._ports.add(port)

    def _pass_on(self, port: int, client: Any) -> None:
        if port in self._allowed_ports:  # the policy may have changed
            forward_port(port, client)

    def _admit_to_network(self, environ: dict[str, str]) -> dict[str, str]:
        from sayso.sandbox.proxy import Proxy

        self._proxy = self._proxy or Proxy(self._namespaces.listen("127.0.0.1", 0))
        variables: dict[str, str] = self._proxy.admit(environ)
        return variables
