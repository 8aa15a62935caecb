"""Whether this machine can confine a command, found out by confining one."""

import os
import sys
import time
from contextlib import suppress

from sayso.base.files import replace_file
from sayso.core.confinement import Confinement
from sayso.sandbox.plans import end, plan_for
from sayso.sandbox.programs import SandboxError, trusted_program

_TRIED_AGAIN_AFTER = 60
_TRIAL = """
echo x > made || exit 1
(echo x > ../outside) 2> /dev/null && exit 1
(read _ < .env) 2> /dev/null && exit 1
while read -r name _; do case $name in lo:) ;; eth*|en*|wl*) exit 1;; esac; done < /proc/net/dev
echo held
"""
_INSTALL = "Install it with `apt install {0}`, `dnf install {0}` or `pacman -S {0}`"
_RESTRICTIONS = {
    "kernel/apparmor_restrict_unprivileged_userns": (
        "1",
        "AppArmor restricts user namespaces here. Give bubblewrap a profile that allows them, as "
        "docs/sandbox.md shows",
    ),
    "kernel/unprivileged_userns_clone": (
        "0",
        "User namespaces are off. Turn them on with `sysctl kernel.unprivileged_userns_clone=1`",
    ),
    "user/max_user_namespaces": (
        "0",
        "User namespaces are off. Turn them on with `sysctl user.max_user_namespaces=15000`",
    ),
}


def unavailable(state: str, *, fresh: bool = False) -> str | None:
    """Why not, and how to mend that. A wrong yes is safe: the command then does not run."""
    if sys.platform != "linux":
        return "the sandbox needs Linux"
    try:
        bwrap = trusted_program("bwrap")
    except SandboxError:
        return f"bubblewrap is not installed. {_INSTALL.format('bubblewrap')}"
    status, memo = os.stat(bwrap), f"{state}/sandbox/probe"
    key = f"{bwrap} {status.st_ino} {status.st_ctime_ns} {_setting('kernel/random/boot_id')}\n"
    with suppress(OSError), open(memo) as file:
        same, problem = file.readline() == key, file.read()
        recent = time.time() - os.stat(memo).st_mtime < _TRIED_AGAIN_AFTER
        if same and not fresh and (recent or not problem):
            return problem or None
    problem = _try()
    with suppress(OSError):
        os.makedirs(state, 0o700, exist_ok=True)
        os.makedirs(os.path.dirname(memo), 0o700, exist_ok=True)
        replace_file(memo, key + problem)
    return problem or None


def _try() -> str:
    import subprocess
    import tempfile

    from sayso.sandbox.process import start

    try:
        trusted_program("git")
    except SandboxError:
        return f"git, which takes the snapshots, is not installed. {_INSTALL.format('git')}"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as made:
        top, run = os.path.realpath(made), f"probe-{os.urandom(6).hex()}"
        root, state = f"{top}/project", f"{top}/state"
        os.mkdir(root)
        with open(f"{root}/.env", "w") as file:
            file.write("x\n")
        limits = Confinement(
            "offline", run, time.time() + 60, (root,), f"{top}/home", state, changes=False
        )
        try:
            streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            plan = plan_for(limits, os.getpid())
            trial = start(
                plan, ["/bin/sh", "-c", _TRIAL], root, stdin=subprocess.DEVNULL, **streams
            )
            out, said = (each.decode(errors="replace") for each in trial.communicate())
        except (OSError, SandboxError) as error:
            out, said = "", str(error)
        finally:
            end(run, state)
        if out == "held\n" and not os.path.exists(f"{top}/outside"):
            return ""
    cause = said.strip().rpartition("did not run: ")[2] or "it did not hold a trial command"
    fixes = (fix for name, (value, fix) in _RESTRICTIONS.items() if _setting(name) == value)
    otherwise = "It needs user namespaces, which a container or another sandbox may forbid"
    return f"bubblewrap does not work here ({cause}). {next(fixes, otherwise)}"


def _setting(name: str) -> str:
    with suppress(OSError), open(f"/proc/sys/{name}") as file:
        return file.read().strip()
    return ""
