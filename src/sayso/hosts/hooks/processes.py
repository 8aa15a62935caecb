"""The processes above a hook, as Linux shows them. Each function raises OSError elsewhere."""

import os

SHELLS = ("sh", "bash", "dash", "zsh", "fish")
_MOST_SHELLS = 4


def words_of(pid: int) -> list[str]:
    return [os.fsdecode(each) for each in _read(pid, "cmdline").removesuffix(b"\0").split(b"\0")]


def environment_of(pid: int) -> dict[bytes, bytes]:
    pairs = (each.partition(b"=") for each in _read(pid, "environ").split(b"\0"))
    return {name: value for name, _, value in pairs if name}


def host_above(pid: int) -> int:
    """The nearest process, from this one up, that is not a shell."""
    for _ in range(_MOST_SHELLS):
        if os.path.basename(words_of(pid)[0]) not in SHELLS:
            break
        pid = int(_read(pid, "stat").rpartition(b")")[2].split()[1])
    return pid


def _read(pid: int, name: str) -> bytes:
    with open(f"/proc/{pid}/{name}", "rb") as file:
        return file.read()
