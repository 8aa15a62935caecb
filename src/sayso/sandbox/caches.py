"""Tool caches. A confined command reads the person's, and what it writes goes to a copy."""

import fcntl
import hashlib
import os
import subprocess
import time
from contextlib import suppress
from itertools import count

_IN_HOME = (
    *(".cache", ".npm", ".yarn/berry", ".bun/install/cache", ".local/share/pnpm/store"),
    *(".cargo/registry", ".cargo/git", "go/pkg", ".config/go/telemetry", ".m2/repository"),
    *(".gradle", ".ivy2", ".nuget/packages", ".pub-cache", ".hex", ".ccache"),
    *(".dartServer", ".dart-tool", ".local/state/mise"),
)
_NAMED_BY = ("XDG_CACHE_HOME", "GOCACHE", "GOMODCACHE", "UV_CACHE_DIR", "PIP_CACHE_DIR")
_KEPT_DAYS = 30


def project_key(root: str) -> str:
    return hashlib.sha256(os.fsencode(root)).hexdigest()[:16]


class Caches:
    """A project keeps its copies from run to run. Runs at the same time each have their own."""

    def __init__(self, state: str, root: str, home: str, environ: dict[str, str]) -> None:
        self._all = f"{state}/sandbox/caches"
        folder = self._take(project_key(root))
        named = [environ.get(name, "") for name in _NAMED_BY]
        if cargo := environ.get("CARGO_HOME"):
            named += f"{cargo}/registry", f"{cargo}/git"
        self.copies: dict[str, str] = {}
        """Each cache, with the folder that stands in for it."""
        for cache in sorted({*(f"{home}/{name}" for name in _IN_HOME), *named}):
            apart = not cache.startswith((f"{root}/", *(f"{each}/" for each in self.copies)))
            if os.path.isabs(cache) and apart and _has_place(cache, home):
                self.copies[cache] = f"{folder}/{project_key(cache)}/copy"
                os.makedirs(self.copies[cache], exist_ok=True)

    def overlays(self) -> list[str]:
        """For bubblewrap 0.11 or later. Without them the copies start out empty."""
        words: list[str] = []
        for cache, copy in self.copies.items():
            if os.path.isdir(cache) and not copy.startswith(f"{cache}/"):
                os.makedirs(work := f"{os.path.dirname(copy)}/work", exist_ok=True)
                words += "--overlay-src", cache, "--overlay", copy, work, copy
        return words

    def forget_unused(self) -> None:
        for name in os.listdir(self._all):
            with suppress(OSError), open(f"{self._all}/{name}/lock") as lock:
                if time.time() - os.fstat(lock.fileno()).st_mtime > _KEPT_DAYS * 86400:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    remove_tree(f"{self._all}/{name}")

    def _take(self, project: str) -> str:
        for number in count():
            os.makedirs(folder := f"{self._all}/{project}-{number}", exist_ok=True)
            lock = os.open(f"{folder}/lock", os.O_WRONLY | os.O_CREAT, 0o600)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)  # until this process ends
            except BlockingIOError:
                os.close(lock)
            else:
                os.utime(lock)
                break
        return folder


def remove_tree(*folders: str) -> None:
    """Go's modules and an overlay's work folder are read-only."""
    for command in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
        subprocess.run([*command, "--", *folders], env={"PATH": os.defpath}, check=False)


def _has_place(cache: str, home: str) -> bool:
    """Whether there is somewhere to mount it. A tool's own folder gets what the tool would make."""
    if os.path.isdir(cache):
        return True
    top = cache.removeprefix(f"{home}/").partition("/")[0]
    if top and not os.path.lexists(f"{home}/{top}"):
        return not top.startswith((".config", ".local"))  # the command's home folder is made up
    with suppress(OSError):
        if not top.startswith((".config", ".local")) or os.path.isdir(os.path.dirname(cache)):
            os.makedirs(cache)
    return os.path.isdir(cache)
