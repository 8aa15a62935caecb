"""The limits of one confined command. The gate states them; the caller's machine enforces them."""

from typing import Literal

from msgspec import Struct

Level = Literal["offline", "online"]


class Confinement(Struct, frozen=True, omit_defaults=True):
    """Paths are absolute, and are those of the machine on which the command runs."""

    level: Level
    run: str
    """The top run. Its commands share one loopback, one temp folder and their processes."""
    expires: float
    workspace: tuple[str, ...]
    """The project's root first."""
    home: str
    state: str
    cwd: str = "/"
    guarded: tuple[str, ...] = ()
    """Never changed or created, beside what is guarded by its name."""
    hidden: tuple[str, ...] = ()
    """Path globs of the policy that it may not read."""
    frozen: tuple[str, ...] = ()
    """Path globs of the policy that it may not change."""
    readable: tuple[str, ...] = ()
    writable: tuple[str, ...] = ()
    """Folders that the policy adds."""
    scratch: tuple[str, ...] = ()
    """What the run has made in the machine's temp folder."""
    reads: tuple[str, ...] = ()
    """What it names beyond that, and runs only once approved for. A tree ends in a slash."""
    writes: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()
    """The secret files and variables that it may have."""
    ports: tuple[int, ...] = ()
    git: Literal["", "reads", "writes"] = ""
    """What the git commands in it do to the repository."""
    runs_code: bool = True
    changes: bool = True
    """It can write, so a snapshot comes first."""
