"""Starts a command as a child of this process, confined if there is a plan for it."""

import marshal
import os
import subprocess
from typing import Any

from sayso.sandbox.programs import python_running


def start(
    plan: dict[str, Any] | None, argv: list[str], cwd: str | None, **options: Any
) -> subprocess.Popen[bytes]:
    """The options are those of `subprocess.Popen`."""
    if plan is None:
        return subprocess.Popen(argv, cwd=cwd, **options)
    with open(os.memfd_create("plan"), "w+b") as file:
        file.write(marshal.dumps(plan))
        file.seek(0)
        launcher = [*python_running("launch"), str(file.fileno())]
        return subprocess.Popen([*launcher, *argv], cwd=cwd, pass_fds=[file.fileno()], **options)
