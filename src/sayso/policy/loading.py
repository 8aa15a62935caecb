"""Reads a policy from its files, and follows later edits to them."""

import os
from functools import cache
from typing import Any, Protocol

from msgspec import Struct

from sayso.base.documents import Document
from sayso.base.errors import InputError, PolicyError
from sayso.base.file_watch import Watch
from sayso.base.reading import parse_yaml, read_text
from sayso.policy.compiled import Policy
from sayso.policy.compiler import compile_policy

MAX_POLICY_BYTES = 4_000_000
PRESETS = os.path.join(os.path.dirname(__file__), "presets")
_NAMED_ENTRIES = {"roles", "agents", "vars", "conditions", "operations", "exceptions", "programs"}


class PolicySource(Protocol):
    def current(self) -> Policy:
        """The policy that binds now. Raises PolicyError if there is none."""


class PolicyText(Struct, frozen=True):
    """Everything that a policy is made from, as a person wrote it."""

    path: str
    text: str
    model_file: tuple[str, str] | None = None

    def document(self) -> Document:
        """With its preset merged in."""
        document = _parse(self.text, self.path)
        if isinstance(document.data, dict) and document.data.get("extends") == "coding":
            document.data = _merged(_preset("coding"), document.data)
        return document

    def compile(self) -> Policy:
        return compile_policy(self.document(), self.model_file)


def read_policy(path: str, watch: Watch | None = None) -> PolicyText:
    watch = watch or Watch()
    watch.add(path)
    try:
        text = read_text(path, MAX_POLICY_BYTES)
    except InputError as error:
        raise PolicyError(error.cause, error.fix, file=path, line=error.line) from None
    if "model_file" not in text:
        return PolicyText(path, text)
    document = _parse(text, path)
    name = document.data.get("model_file") if isinstance(document.data, dict) else None
    if not isinstance(name, str):
        return PolicyText(path, text)
    model_path = os.path.normpath(os.path.join(os.path.dirname(path), name))
    try:
        watch.add(model_path)
        return PolicyText(path, text, (model_path, read_text(model_path, MAX_POLICY_BYTES)))
    except (InputError, ValueError) as error:
        fix = "`model_file` is relative to the policy's folder"
        raise PolicyError(str(error), fix, file=path, line=document.line(["model_file"])) from None


class PolicyFile:
    """An edit binds the very next call. While the file is broken, there is no policy."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._loaded: tuple[Watch, PolicyText, Policy] | None = None

    def current(self) -> Policy:
        loaded = self._loaded
        if loaded and loaded[0].unchanged():
            return loaded[2]
        watch = Watch()
        text = read_policy(self.path, watch)
        policy = loaded[2] if loaded and loaded[1] == text else text.compile()
        self._loaded = watch, text, policy
        return policy


class FixedPolicy:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy

    def current(self) -> Policy:
        return self._policy


def _parse(text: str, path: str) -> Document:
    try:
        document = parse_yaml(text, path)
    except InputError as error:
        raise PolicyError(error.cause, error.fix, file=path, line=error.line) from None
    if isinstance(document.data, dict):
        # A section whose entries are all commented out reads as null.
        document.data = {key: value for key, value in document.data.items() if value is not None}
    return document


@cache
def _preset(name: str) -> Any:
    return parse_yaml(read_text(os.path.join(PRESETS, f"{name}.yaml"), MAX_POLICY_BYTES)).data


def _merged(preset: Any, own: Any, section: str = "") -> Any:
    """Lists add, and an entry replaces the preset's of the same name."""
    if isinstance(preset, list) and isinstance(own, list):
        return own + preset  # the author's come first, so their positions still lead to lines
    if not (isinstance(preset, dict) and isinstance(own, dict)):
        return own
    if section in _NAMED_ENTRIES:
        return preset | own
    return preset | {key: _merged(preset.get(key), value, key) for key, value in own.items()}
