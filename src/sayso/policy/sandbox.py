"""The policy's `sandbox` key: whether commands are confined, and what more they may have."""

import posixpath
import re
from contextlib import AbstractContextManager
from typing import Protocol

from msgspec import Struct

from sayso.base.errors import InputError


class SandboxSpec(Struct, forbid_unknown_fields=True):
    """What confined code may have beyond the workspace and scratch space."""

    write: list[str] = []
    ports: list[int] = []
    secrets: list[str] = []
    required: bool = False


class SandboxSettings(Struct, frozen=True):
    write: tuple[str, ...] = ()
    """Folders, each starting at `/`, at `~` or at the project's root."""
    ports: tuple[int, ...] = ()
    secrets: tuple[str, ...] = ()
    """Each is the path of a file or the name of a variable."""
    required: bool = False


class _Context(Protocol):
    def at(self, *path: str | int) -> AbstractContextManager[None]: ...


def compile_sandbox(context: _Context, spec: SandboxSpec | bool) -> SandboxSettings | None:
    """None when the sandbox is off."""
    if isinstance(spec, bool):
        return SandboxSettings() if spec else None
    for at, folder in enumerate(spec.write):
        with context.at("sandbox", "write", at):
            _check_path(folder, "folder")
            if posixpath.normpath(folder) in ("/", "//", "~"):
                raise InputError(
                    f"confined code that may write `{folder}` is not confined",
                    "name the folder that it needs, such as ~/.cache/bazel",
                )
    for at, port in enumerate(spec.ports):
        with context.at("sandbox", "ports", at):
            if not 0 < port < 65536:
                raise InputError(f"{port} is not a port", "use a number from 1 to 65535")
    for at, secret in enumerate(spec.secrets):
        with context.at("sandbox", "secrets", at):
            _check_path(secret, "file or variable")
    return SandboxSettings(
        write=tuple(dict.fromkeys(spec.write)),
        ports=tuple(sorted(set(spec.ports))),
        secrets=tuple(dict.fromkeys(spec.secrets)),
        required=spec.required,
    )


def _check_path(text: str, kind: str) -> None:
    if not text.strip() or text != text.strip() or "\0" in text:
        raise InputError(f"{text!r} does not name a {kind}", "remove it, or the spaces around it")
    if re.search(r"[*?]", text):
        raise InputError(f"`{text}` is a glob", f"name each {kind} in full")
    if "$" in text or re.match(r"~[^/]", text):
        raise InputError(
            f"`{text}` would be taken as it is written",
            "write a variable's name without `$`, and the home folder as `~/`",
        )
