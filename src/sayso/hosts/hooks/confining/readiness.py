"""Whether a hook can be sure that its host will confine a command. When in doubt, it is not."""

from collections.abc import Mapping

from sayso.base.errors import InputError
from sayso.base.reading import read_text
from sayso.hosts.hooks import settings
from sayso.hosts.hooks.confining import script
from sayso.hosts.hooks.confining.tickets import script_file
from sayso.hosts.hooks.host import Event, Host
from sayso.hosts.hooks.setting_files import json_files
from sayso.hosts.hooks.settings import MAX_SETTINGS_BYTES, within

_OWN_SANDBOX = {"claude": ("sandbox", "enabled"), "gemini": ("security", "toolSandboxing")}


def set_up_obstacle(host: Host, folder: str) -> str | None:
    """What in the host's files rules it out, with the remedy."""
    if not script.is_current(host):
        return f"its script is missing or out of date; run `sayso install {host.name}`"
    try:
        if (obstacle := _own_sandbox(host, folder)) or host.name == "claude":
            return obstacle
        from sayso.hosts.hooks.confining.rewriting import settings_obstacle

        return settings_obstacle(host, folder)
    except InputError as error:
        return str(error)


def prefix_obstacle(host: Host, prefix: object) -> str | None:
    if prefix == script_file(host):
        return None
    if prefix and not script.is_ours(prefix):
        return f"{script.CLAUDE_PREFIX} names another program; unset it and install again"
    return f"{script.CLAUDE_PREFIX} is not set; run `sayso install claude`, and restart Claude Code"


def session_obstacle(host: Host, event: Event, environ: Mapping[str, str]) -> str | None:
    if host.name == "claude":
        if obstacle := prefix_obstacle(host, environ.get(script.CLAUDE_PREFIX)):
            return obstacle
        if environ.get(script.PASSED_THROUGH) != event.session_id:
            return f"this Claude Code does not start its hooks through {script.CLAUDE_PREFIX}"
    return None


def _own_sandbox(host: Host, folder: str) -> str | None:
    if (keys := _OWN_SANDBOX.get(host.name)) is None:
        return None
    for file in reversed(json_files(host, folder)):
        # This runs for every command, and few files have the key at all.
        if keys[0] not in read_text(file, MAX_SETTINGS_BYTES):
            continue
        if is_on := within(settings.read_settings(host, file).data, *keys):
            return (
                f"{host.title}'s own sandbox is on, and Sayso's cannot start inside it; "
                f"to use Sayso's, turn off `{'.'.join(keys)}` in {file}"
            )
        if is_on is not None:
            break
    return None
