"""`sayso doctor`'s trial of the sandbox: on this machine, and then through each host's script."""

import os
import subprocess
import sys

from sayso.base.errors import InputError
from sayso.base.text import shortened
from sayso.hosts.hooks import settings
from sayso.hosts.hooks.confining import readiness, script
from sayso.hosts.hooks.confining.launcher import NOT_RUN
from sayso.hosts.hooks.confining.tickets import script_file
from sayso.hosts.hooks.host import Host
from sayso.hosts.hooks.setting_files import json_files
from sayso.hosts.hooks.settings import within
from sayso.sandbox.probe import unavailable

_TRIAL_SECONDS = 60


def sandbox_report(
    hosts: list[Host], folder: str, state: str, *, wanted: bool | None
) -> list[tuple[bool, str]]:
    """Whether all is well, and a sentence. `wanted` is None for a server's policy."""
    if obstacle := unavailable(state, fresh=True):
        is_fault = bool(wanted) and sys.platform == "linux"
        return [(not is_fault, f"commands are not confined: {obstacle}")]
    if wanted is False:
        return [(True, "it works here, and is off; `sandbox: true` in the policy turns it on")]
    found = [(host, host_obstacle(host, folder)) for host in hosts]
    faults = [f"{host.title}'s commands are not confined: {why}" for host, why in found if why]
    return [(not wanted, each) for each in faults] or [(True, "it held a trial command")]


def host_obstacle(host: Host, folder: str) -> str | None:
    if obstacle := readiness.set_up_obstacle(host, folder):
        return obstacle
    if host.name != "claude":
        return _script_fault(host)
    prefix = os.environ.get(script.CLAUDE_PREFIX)
    try:
        for file in json_files(host, folder):
            saved = within(settings.read_settings(host, file).data, "env", script.CLAUDE_PREFIX)
            prefix = prefix if saved is None else saved
    except InputError as error:
        return str(error)
    return readiness.prefix_obstacle(host, prefix)


def _script_fault(host: Host) -> str | None:
    """A launcher that works refuses a ticket that nobody left."""
    try:
        words = [script_file(host), "none"]
        done = subprocess.run(words, capture_output=True, errors="replace", timeout=_TRIAL_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"its script does not start: {error}"
    if done.returncode == NOT_RUN:
        return None
    return f"its script fails, saying: {shortened(done.stderr.strip(), 200)}"
