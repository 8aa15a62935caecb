"""A run's own /tmp.

The agent's other tools see the machine's /tmp. So whatever is in the run's own shows there as a
link, and takes the link's place when the run ends.
"""

import os
import stat
from contextlib import suppress

from sayso.core.sensitive_files import is_guarded_name, makes_tools_run_code
from sayso.sandbox.caches import remove_tree
from sayso.sandbox.programs import SandboxError

TMP = "/tmp"


class TempFolder:
    def __init__(self, run: str) -> None:
        mine = f"{TMP}/sayso-{os.getuid()}"
        with suppress(FileExistsError):
            os.mkdir(mine, 0o700)
        status = os.lstat(mine)
        if status.st_uid != os.getuid() or status.st_mode != stat.S_IFDIR | 0o700:
            raise SandboxError(f"{mine} is not this user's private folder; remove it")
        self.path = f"{mine}/{run}"
        others = {"/var/tmp": f"{self.path}.var", "/dev/shm": f"{self.path}.shm"}
        self.own = {TMP: self.path} | {
            shared: own
            for shared, own in others.items()
            if os.path.isdir(shared) and not os.path.islink(shared)
        }
        """Each of the machine's shared folders, with the one that the run has in its place."""
        for folder in self.own.values():
            os.makedirs(folder, exist_ok=True)
        self._mount_points: set[str] = set()
        self._for_tools = run

    def for_tools(self) -> str:
        """Its TMPDIR, which goes with the run. Straight in /tmp, the person's own node, jest or
        pytest would take a confined tool's cache for theirs."""
        with suppress(FileExistsError):
            os.mkdir(f"{self.path}/{self._for_tools}", 0o700)
        return f"{TMP}/{self._for_tools}"

    def inside(self, path: str) -> str:
        """The name that a confined command has for it."""
        is_own = f"{path}/".startswith(f"{self.path}/")
        return TMP + path.removeprefix(self.path) if is_own else path

    def adopt(self, scratch: tuple[str, ...]) -> None:
        """Takes in what the run has made in the machine's /tmp by other means."""
        for path in scratch:
            folder, name = os.path.split(path)
            if folder == TMP and name not in self._mount_points and not os.path.islink(path):
                with suppress(OSError):
                    if os.path.isfile(path) or os.path.isdir(path):
                        os.replace(path, f"{self.path}/{name}")
                        os.symlink(f"{self.path}/{name}", path)

    def make_way(self, shared: str, name: str) -> None:
        """Something of the machine's will be mounted here."""
        path = f"{self.own[shared]}/{name}"
        if os.path.islink(path):  # bubblewrap would follow it
            os.unlink(path)
        if shared == TMP and not os.path.exists(path):
            self._mount_points.add(name)

    def publish(self, before: set[str]) -> None:
        now = self.names()
        for name in now:
            with suppress(OSError):
                os.symlink(f"{self.path}/{name}", f"{TMP}/{name}")
        for name in before - now:
            self._unlink(name)

    def names(self) -> set[str]:
        """Not those that a tool would take for settings of everything below /tmp."""
        os.chmod(self.path, 0o700)  # a command may have shut it
        return {
            name
            for name in os.listdir(self.path)
            if not name.startswith(".")
            and name not in self._mount_points
            and not (is_guarded_name(f"/{name}") or makes_tools_run_code(f"/{name}"))
        }

    def close(self) -> None:
        for name in self.names() | {self._for_tools}:
            self._unlink(name)
            with suppress(OSError):
                if name != self._for_tools and not os.path.lexists(f"{TMP}/{name}"):
                    os.rename(f"{self.path}/{name}", f"{TMP}/{name}")
        remove_tree(*self.own.values())

    def _unlink(self, name: str) -> None:
        with suppress(OSError):
            if os.readlink(f"{TMP}/{name}") == f"{self.path}/{name}":
                os.unlink(f"{TMP}/{name}")
