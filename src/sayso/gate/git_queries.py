"""What the gate asks git. It runs unconfined, in repositories that a script may have made."""

import os
import re
import stat

_MOST_HASHED_BYTES = 50 << 20
_ENTRY = re.compile(
    r"H (?P<mode>\d+) (?P<id>\w+) 0\t(?P<name>[^\0]+)\0"
    r" +ctime: (?P<changed>\d+:\d+)\n.*\n.*\n.*\n +size: (?P<size>\d+).*\n?"
)


def git(folder: str, *arguments: str) -> str | None:
    """What git prints, or None if it fails. Never ask what makes git read a file of the worktree:
    it would run the filters that the repository names."""
    import subprocess

    from sayso.sandbox.programs import GIT_FETCHES_NOTHING, GIT_NO_MONITOR, SandboxError, find_git

    try:
        done = subprocess.run(
            [find_git(), "-C", folder, *GIT_NO_MONITOR, "--literal-pathspecs", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=os.environ | GIT_FETCHES_NOTHING,
            timeout=5,
            check=True,
        )
    except (OSError, subprocess.SubprocessError, SandboxError):
        return None
    return done.stdout.decode(errors="replace").strip()


def is_as_in_index(path: str) -> bool:
    """Whether git holds the file, or all in the folder, as it is now."""
    folder, name = os.path.split(path)
    listed = git(folder, "ls-files", "-vsz", "--debug", "--cached", "--others", "--", name)
    if listed is None or _ENTRY.sub("", listed):  # untracked, in conflict, or not watched
        return False
    room = _MOST_HASHED_BYTES
    for entry in _ENTRY.finditer(listed):
        try:
            status = os.lstat(file := f"{folder}/{entry['name']}")
            if stat.S_IFMT(status.st_mode) != stat.S_IFMT(int(entry["mode"], 8)):
                return False
            now = "{}:{}".format(*divmod(status.st_ctime_ns, 10**9)), str(status.st_size)
            if now != entry.group("changed", "size"):
                room -= status.st_size
                if room < 0 or not _has_id(file, entry["id"]):
                    return False
        except OSError:
            return False
    return True


def _has_id(path: str, id: str) -> bool:
    import hashlib

    if os.path.islink(path):
        data = os.fsencode(os.readlink(path))
    else:
        with open(path, "rb") as file:
            data = file.read()
    digest = hashlib.sha1 if len(id) == 40 else hashlib.sha256
    forms = data, data.replace(b"\r\n", b"\n")  # as git may have been told to keep it
    return any(digest(b"blob %d\0%b" % (len(each), each)).hexdigest() == id for each in forms)
