"""The policy as a person last accepted it, which is the only one that hooks use."""

import json
import os
from contextlib import suppress

import msgspec
from msgspec import Struct

from sayso.approval.requests import Person
from sayso.base.documents import Document
from sayso.base.errors import PolicyError, StoreError
from sayso.base.file_watch import Watch
from sayso.base.places import POLICY_NAME, project_of, upward, worktree_of
from sayso.base.reading import read_text
from sayso.gate.project import Project
from sayso.policy.compiled import Policy
from sayso.policy.compiler import compile_policy
from sayso.policy.loading import MAX_POLICY_BYTES, PRESETS, PolicyText, read_policy
from sayso.policy.starters import starter_text
from sayso.store.store import Store


class Place(Struct, frozen=True):
    """Where a policy may lie. Trust goes by place, since a clone can claim any project's name."""

    file: str
    owner: str
    """Its folder, as the main worktree has it."""

    @classmethod
    def of(cls, file: str) -> "Place":
        return cls(file, project_of(os.path.dirname(file)))

    @property
    def key(self) -> tuple[str, str]:
        return self.owner, f"trusted-policy-1:{os.path.basename(self.file)}"


class Places(Struct, frozen=True):
    """Worked out once, when a host starts."""

    nearest_first: tuple[Place, ...]
    default: Place
    """Where the starting policy applies if nobody has accepted one."""

    def binding(self, store: Store) -> tuple[Place, str | None]:
        """The place whose policy binds, and a stamp that changes whenever a person accepts one."""
        stamps = ((place, store.documents.stamp(*place.key)) for place in self.nearest_first)
        return next((each for each in stamps if each[1]), (self.default, None))


def places_from(store: Store, start: str, named: str | None = None) -> Places:
    files = [os.path.join(folder, POLICY_NAME) for folder in upward(start)]
    places = []
    for place in map(Place.of, dict.fromkeys([named, *files] if named else files)):
        places.append(place)
        if store.documents.stamp(*place.key):
            break
    return Places(tuple(places), Place.of(os.path.join(worktree_of(start) or start, POLICY_NAME)))


def trusted_text(project: Project) -> PolicyText | None:
    return accepted_at(project.store, Place.of(project.policy_file))


def accept(project: Project, text: PolicyText, person: Person) -> None:
    """`text` is what the person saw, not whatever the file holds by now."""
    policy, store = text.compile(), project.store
    with store.write():
        store.documents.put(*Place.of(project.policy_file).key, msgspec.json.encode(text).decode())
        project.record("policy_trusted", policy=policy.digest, by=person.name)


def reads_alike(one: PolicyText, other: PolicyText) -> bool:
    """Wherever each lies, and whichever line ends it was saved with."""

    def texts(policy: PolicyText) -> list[str]:
        both = (policy.text, policy.model_file[1] if policy.model_file else "")
        return [text.replace("\r\n", "\n") for text in both]

    return texts(one) == texts(other)


class TrustedPolicy:
    """What was accepted for a place, else the starting policy. None while the file is broken."""

    def __init__(self, store: Store, place: Place) -> None:
        accepted = accepted_at(store, place)
        self.place = place
        self.is_accepted = accepted is not None
        self.text = accepted or PolicyText(place.file, starter_text("coding"))
        self.policy = _compiled(store, place, self.text)
        self._seen: tuple[Watch, str] | None = None

    def current(self) -> Policy:
        if self.standing() == "broken":
            raise PolicyError("does not load", "`sayso trust` says why", file=self.place.file)
        return self.policy

    def standing(self) -> str:
        """How the file compares: `same`, `changed`, `untrusted`, `vanished` or `broken`."""
        seen = self._seen
        if seen is None or not seen[0].unchanged():
            watch = Watch([self.place.file])
            seen = self._seen = watch, self._compare(watch)
        return seen[1]

    def _compare(self, watch: Watch) -> str:
        if not os.path.isfile(self.place.file):
            return "same" if self.text.text == starter_text("coding") else "vanished"
        try:
            text = read_policy(self.place.file, watch)
            if reads_alike(text, self.text):
                return "same"
            text.compile()
        except PolicyError:
            return "broken"
        return "changed" if self.is_accepted else "untrusted"


def trusted_project(store: Store, source: TrustedPolicy) -> Project:
    return Project(store, source.policy.project or source.place.owner, source.place.file, source)


def notice(places: Places, source: TrustedPolicy) -> str:
    """What a person should know, if the hooks do not follow the nearest policy file."""
    file, standing = source.place.file, source.standing()
    instead = f"{file} as you accepted it" if source.is_accepted else "the starting policy"
    nearest = next((p.file for p in places.nearest_first if os.path.lexists(p.file)), file)
    if standing == "broken":
        return f"{file} does not load, so every call is refused. `sayso trust` says why."
    if standing == "vanished":
        return (
            f"{file} is gone. Hooks keep to it as you accepted it, "
            "until you restore it or run `sayso trust`."
        )
    if standing == "changed":
        return f"{file} has changed. Hooks keep to what you accepted until you run `sayso trust`."
    if standing == "untrusted" or nearest != file:
        return f"Nobody has accepted {nearest}. Hooks use {instead} until you run `sayso trust`."
    return ""


def _compiled(store: Store, place: Place, text: PolicyText) -> Policy:
    """The parsed text is kept, because YAML would be a fifth of a hook's time on its own."""
    key = place.owner, f"parsed-{place.key[1]}"
    sources = [text.text, read_text(os.path.join(PRESETS, "coding.yaml"), MAX_POLICY_BYTES)]
    kept_for, data = json.loads(store.documents.get(*key) or "[null, null]")
    if kept_for == sources:
        return compile_policy(Document(data, text.path), text.model_file)
    document = text.document()
    policy = compile_policy(document, text.model_file)
    with suppress(StoreError), store.write():
        store.documents.put(*key, json.dumps([sources, document.data]))
    return policy


def accepted_at(store: Store, place: Place) -> PolicyText | None:
    if (stored := store.documents.get(*place.key)) is None:
        return None
    text = msgspec.json.decode(stored, type=PolicyText)
    # It may have been accepted in another worktree, and its files are guarded in this one.
    model = text.model_file
    if model:
        relative = os.path.relpath(model[0], os.path.dirname(text.path))
        model = os.path.normpath(os.path.join(os.path.dirname(place.file), relative)), model[1]
    return PolicyText(place.file, text.text, model)
