"""Reads a policy from its files, and follows later edits to them."""

import os
import re
from collections.abc import Callable
from typing import Protocol

from msgspec import Struct

from sayso.base.documents import Document
from sayso.base.errors import InputError, PolicyError, as_policy_error
from sayso.base.file_watch import Watch
from sayso.base.reading import read_text
from sayso.base.whole_file import StillBeingWritten, read_whole
from sayso.policy.attachments import Attachment, read_attachments
from sayso.policy.compiled import Policy
from sayso.policy.compiler import compile_policy
from sayso.policy.extending import (
    MAX_POLICY_BYTES,
    PRESET,
    extended_documents,
    located,
    parse_policy,
)
from sayso.policy.layers import Layers

PERSONAL_NAME = "personal.yaml"
_MAY_NAME_FILES = re.compile(
    r"model_file|sql|pins|extends(?!: coding[ \t]*(?: #.*)?\r?\n(?![ \t]+[^\s#]))"
)
_ATTEMPTS = 3


class PolicySource(Protocol):
    def current(self) -> Policy:
        """The policy that binds now. Raises PolicyError if there is none."""

    def stands(self, policy: Policy) -> bool:
        """Whether `current` would give this one now. It never compiles, waits or raises."""


class PersonalText(Struct, frozen=True):
    """A person's own policy. It lies in the state folder, which agents cannot reach."""

    path: str
    text: str

    def document(self) -> Document:
        document = parse_policy(self.text, self.path)
        document.data = {} if document.data is None else document.data
        return document


class PolicyText(Struct, frozen=True, omit_defaults=True):
    """Everything that a policy is made from, as a person wrote it."""

    path: str
    text: str
    model_file: tuple[str, str] | None = None
    extended: tuple[tuple[str, str], ...] = ()
    """The name and the text of each file that it extends, directly or not."""
    modules: tuple[tuple[str, str], ...] = ()
    """The name and the text of each module that the model file lists."""
    attachments: tuple[Attachment, ...] = ()

    def texts(self) -> dict[str, str]:
        """By path."""
        texts = {self.path: self.text}
        texts.update((located(self.path, name), text) for name, text in self.extended)
        texts.update((located(self.path, each.name), each.text) for each in self.attachments)
        if self.model_file:
            from sayso.relations.modules import module_path

            texts.update([self.model_file])
            texts.update((module_path(self.model_file[0], name), t) for name, t in self.modules)
        return texts

    def document(self) -> Document:
        """With all that it extends merged in. `extends` is left to say if the preset is one."""
        top = parse_policy(self.text, self.path)
        if not (below := extended_documents(top, self._extended_text)):
            return top
        document = Layers([top, *reversed(below.values())])
        document.data["extends"] = PRESET if PRESET in below else None
        return document

    def compile(self, personal: PersonalText | None = None) -> Policy:
        return self.compile_parsed(self.document(), personal.document() if personal else None)

    def compile_parsed(self, document: Document, personal: Document | None) -> Policy:
        personal = personal if takes_personal(document) else None
        attached = [
            (each.use, located(self.path, each.name), each.text) for each in self.attachments
        ]
        return compile_policy(
            document, self.model_file, self.texts(), personal, self.modules, attached
        )

    def _extended_text(self, name: str) -> str:
        if (text := dict(self.extended).get(name)) is None:
            raise InputError("was not read along with the policy", file=name)
        return text


def takes_personal(document: Document) -> bool:
    """A person's maps and paths are for coding agents, never for an application's policy."""
    return isinstance(document.data, dict) and document.data.get("extends") == PRESET


def read_policy(
    path: str, watch: Watch | None = None, before: PolicyText | None = None
) -> PolicyText:
    """Waits for a file that is being written. `before` is what the last reading gave."""
    for _ in range(_ATTEMPTS):
        own = Watch()
        text = _read_files(path, [own, watch] if watch else [own], before)
        # Or a denial that is being moved from one file to another might be found in neither.
        if not (text.extended or text.model_file or text.attachments) or not own.moved():
            return text
        before = text
    raise as_policy_error(StillBeingWritten(path))


def read_personal(
    home: str, watch: Watch | None = None, before: PersonalText | None = None
) -> PersonalText | None:
    path = os.path.join(home, PERSONAL_NAME)
    if watch:
        watch.add(path)
    if not os.path.lexists(path):
        return None
    try:
        return PersonalText(
            path, read_whole(path, MAX_POLICY_BYTES, before.text if before else None)
        )
    except InputError as error:
        raise as_policy_error(error) from None


def are_on_disk(texts: dict[str, str]) -> bool:
    try:
        return all(read_text(path, MAX_POLICY_BYTES) == text for path, text in texts.items())
    except InputError:
        return False


def _read_files(path: str, watches: list[Watch], before: PolicyText | None) -> PolicyText:
    earlier = before.texts() if before else {}
    read: dict[str, str] = {}

    def text_at(file: str) -> str:
        if file not in read:
            for watch in watches:
                watch.add(file)
            read[file] = read_whole(file, MAX_POLICY_BYTES, earlier.get(file))
        return read[file]

    try:
        # Parsing YAML would be a fifth of a hook's time, so it is left out where it can be.
        if before and before.path == path and _all_as_before(earlier, text_at):
            return before
        text = text_at(path)
    except InputError as error:
        raise as_policy_error(error) from None
    if not _MAY_NAME_FILES.search(text):
        return PolicyText(path, text)
    top = parse_policy(text, path)
    below = extended_documents(top, lambda name: text_at(located(path, name)))
    extended = tuple((name, read[each.file]) for name, each in below.items() if name != PRESET)
    documents = {"": top} | dict(reversed(below.items()))
    attachments = read_attachments(path, documents, text_at)
    for document in documents.values():
        name = document.data.get("model_file") if isinstance(document.data, dict) else None
        if isinstance(name, str):
            model, modules = _model(document, name, text_at)
            return PolicyText(path, text, model, extended, modules, attachments)
    return PolicyText(path, text, None, extended, (), attachments)


def _all_as_before(earlier: dict[str, str], text_at: Callable[[str], str]) -> bool:
    return all(os.path.isfile(file) and text_at(file) == text for file, text in earlier.items())


def _model(
    document: Document, name: str, text_at: Callable[[str], str]
) -> tuple[tuple[str, str], tuple[tuple[str, str], ...]]:
    from sayso.relations.modules import module_names, module_path

    path = os.path.normpath(os.path.join(os.path.dirname(document.file), name))
    try:
        text = text_at(path)
        names = module_names(path, text)
        return (path, text), tuple((each, text_at(module_path(path, each))) for each in names)
    except StillBeingWritten as error:
        raise as_policy_error(error) from None
    except (InputError, ValueError) as error:
        fix, line = "`model_file` is relative to the policy's folder", document.line(["model_file"])
        raise PolicyError(str(error), fix, file=document.file, line=line) from None


class _Loaded(Struct, frozen=True):
    watch: Watch
    text: PolicyText
    document: Document
    personal: PersonalText | None
    policy: Policy


class PolicyFile:
    """An edit takes effect on the next call. While the file is broken, there is no policy.

    `home` is the state folder of the person whose own policy is to be added, if any.
    """

    def __init__(self, path: str, home: str | None = None) -> None:
        self.path = path
        self.home = home
        self._loaded: _Loaded | None = None

    def current(self) -> Policy:
        last = self._loaded
        if last and last.watch.unchanged():
            return last.policy
        watch, personal = Watch(), None
        text = read_policy(self.path, watch, last.text if last else None)
        same = last if last and last.text == text else None
        document = same.document if same else text.document()
        if self.home and takes_personal(document):
            personal = read_personal(self.home, watch, last.personal if last else None)
        if same and same.personal == personal:
            policy = same.policy
        else:
            policy = text.compile_parsed(document, personal.document() if personal else None)
        self._loaded = _Loaded(watch, text, document, personal, policy)
        return policy

    def stands(self, policy: Policy) -> bool:
        last = self._loaded
        if last is None or last.policy is not policy:
            return False
        if last.watch.unchanged():
            return True
        personal = {last.personal.path: last.personal.text} if last.personal else {}
        return are_on_disk(last.text.texts() | personal)
