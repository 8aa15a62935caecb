"""Puts Sayso's hooks into a host's user settings, and takes them out again."""

import os
import shlex
import sys
from collections.abc import Iterator
from typing import Any

from sayso.base.errors import InputError
from sayso.base.files import replace_file
from sayso.base.places import state_folder
from sayso.base.reading import read_text
from sayso.hosts.hooks.host import ENDINGS, Host, Moment, settings_folder
from sayso.hosts.hooks.json_text import JsonText, without_comments

CLIENT = os.path.join(os.path.dirname(os.path.abspath(__file__)), "client.py")
OWN_DEADLINE = 570
HOST_DEADLINE = 600
MAX_SETTINGS_BYTES = 4_000_000

_END_DEADLINE = 3  # the most that Codex allows
_MARK = "sayso/hosts/hooks/client.py"


def settings_file(host: Host) -> str:
    name = "hooks.json" if host.name == "codex" else "settings.json"
    return os.path.abspath(os.path.join(settings_folder(host), name))


def read_settings(host: Host, file: str) -> JsonText:
    text = read_text(file, MAX_SETTINGS_BYTES) if os.path.exists(file) else ""
    bare = without_comments(text)
    if bare != text and host.name != "gemini":
        cause = f"has comments, which {host.title} does not accept there"
        raise InputError(cause, "take them out", file=file)
    if not bare.strip():
        text = f"{text.rstrip()}\n{{}}\n".lstrip()
    settings = JsonText(text, file)
    hooks = settings.data.get("hooks", {}) if isinstance(settings.data, dict) else None
    if not isinstance(hooks, dict):
        raise InputError("must hold a JSON object, and so must its `hooks`", file=file)
    for event in host.events:
        if not isinstance(hooks.get(event, []), list):
            raise InputError(f"`hooks.{event}` must be a list", file=file)
    return settings


def wanted_handler(host: Host, event: str, server: str | None) -> dict[str, Any]:
    words = [python(), "-I", "-S", CLIENT, host.name, str(OWN_DEADLINE), state_folder()]
    command = shlex.join([*words, server] if server else words)
    moment = host.events[event]
    guards = moment is Moment.BEFORE
    if guards:  # whatever becomes of Python, status 2 is what blocks a call on every host
        command += " || exit 2"
    elif moment in ENDINGS:  # there, status 2 would make the agent go on
        command += " || exit 1"
    seconds = _END_DEADLINE if moment is Moment.END else HOST_DEADLINE
    handler: dict[str, Any] = {
        "type": "command",
        "command": command,
        "timeout": seconds * (1000 if host.name == "gemini" else 1),
    }
    if host.name == "gemini":
        handler["name"] = "sayso"
    elif guards:
        handler["onFailure"] = "block"
    return handler


def python() -> str:
    """One spelling of it, since Codex distrusts a hook whenever its command changes."""
    plain = os.path.join(os.path.dirname(sys.executable), "python")
    same = os.path.exists(plain) and os.path.samefile(plain, sys.executable)
    return plain if same else sys.executable


def installed(settings: JsonText, event: str) -> Iterator[tuple[int, int, dict[str, Any]]]:
    """Sayso's handlers for an event, each after the position of its group and its own."""
    for group_at, group in enumerate(settings.data.get("hooks", {}).get(event, [])):
        handlers = group.get("hooks") if isinstance(group, dict) else None
        for at, handler in enumerate(handlers if isinstance(handlers, list) else ()):
            if is_ours(handler):
                yield group_at, at, handler


def is_ours(handler: Any) -> bool:
    return _MARK in str(within(handler, "command"))


def is_installed(host: Host) -> bool:
    settings = read_settings(host, settings_file(host))
    return any(list(installed(settings, event)) for event in host.events)


def is_current(settings: JsonText, host: Host, event: str, server: str | None) -> bool:
    found = list(installed(settings, event))
    if [handler for *_, handler in found] != [wanted_handler(host, event, server)]:
        return False
    return settings.data["hooks"][event][found[0][0]].get("matcher") in (None, "", "*")


def install(host: Host, server: str | None) -> bool:
    """Whether anything had to change."""
    file = settings_file(host)
    settings = read_settings(host, file)
    stale = [event for event in host.events if not is_current(settings, host, event, server)]
    for event in stale:
        _remove(settings, event)
        group = {"hooks": [wanted_handler(host, event, server)]}
        if "hooks" not in settings.data:
            settings.add([], {event: [group]}, "hooks")
        elif event not in settings.data["hooks"]:
            settings.add(["hooks"], [group], event)
        else:
            settings.add(["hooks", event], group)
    if stale:
        os.makedirs(os.path.dirname(file), 0o700, exist_ok=True)
        replace_file(file, settings.text, 0o600)
    return bool(stale)


def uninstall(host: Host) -> bool:
    file = settings_file(host)
    settings = read_settings(host, file)
    before = settings.text
    for event in host.events:
        _remove(settings, event)
    if settings.text == before:
        return False
    save(file, settings)
    return True


def save(file: str, settings: JsonText) -> None:
    """After something was taken out."""
    if settings.text.strip() == "{}" and not os.path.islink(file):
        os.unlink(file)
    else:
        replace_file(file, settings.text)


def _remove(settings: JsonText, event: str) -> None:
    """With whatever was there only to hold them."""
    for group_at, at, _ in reversed(list(installed(settings, event))):
        hooks = settings.data["hooks"]
        path: list[str | int] = ["hooks", event, group_at, "hooks", at]
        for holder, length in ((hooks[event][group_at]["hooks"], 3), (hooks[event], 2), (hooks, 1)):
            if len(holder) > 1:
                break
            path = path[:length]
        settings.remove(path)


def within(data: Any, *keys: str) -> Any:
    """What lies under the keys in somebody's settings, or None whatever is in the way."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data
