"""The policy as a person last accepted it, which is the one that hooks use."""

import os
from itertools import islice

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from sayso.approval.requests import Person
from sayso.base.errors import PolicyError
from sayso.base.file_watch import Watch
from sayso.base.places import POLICY_NAME, project_of, upward, worktree_of
from sayso.base.whole_file import STILL_BEING_WRITTEN, reappears
from sayso.gate.admin.parsed_policies import compiled
from sayso.gate.project import Project
from sayso.policy.compiled import Policy
from sayso.policy.loading import (
    PERSONAL_NAME,
    PersonalText,
    PolicyText,
    are_on_disk,
    read_personal,
    read_policy,
)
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
    with store.write(project.name):
        store.documents.put(*Place.of(project.policy_file).key, msgspec.json.encode(text).decode())
        project.record("policy_trusted", policy=policy.digest, by=person.name)


def reads_alike(one: PolicyText, other: PolicyText) -> bool:
    """Wherever each lies, and whichever line ends it was saved with."""

    def texts(policy: PolicyText) -> list[str]:
        extended = (text for _, text in (*policy.extended, *policy.modules))
        every = (policy.text, policy.model_file[1] if policy.model_file else "", *extended)
        every += tuple(each.text for each in policy.attachments)
        return [text.replace("\r\n", "\n") for text in every]

    return texts(one) == texts(other)


class _Seen(Struct, frozen=True):
    """What the files held when they were last looked at."""

    watch: Watch
    texts: dict[str, PolicyText]
    personal: PersonalText | None
    standing: str
    policy: Policy
    problem: PolicyError | None = None


class TrustedPolicy:
    """What was accepted for a place, else the starting policy. None while a file is broken.

    Denials only tighten, so those of the files on disk are added, accepted or not: of the
    place's own file, and of the nearest one among `places`.
    """

    def __init__(self, store: Store, place: Place, places: Places | None = None) -> None:
        self._store = store
        self._stamp = store.documents.stamp(*place.key)
        accepted = accepted_at(store, place)
        self.place = place
        self.is_accepted = accepted is not None
        self.text = accepted or PolicyText(place.file, starter_text("coding"))
        self._candidates = [each.file for each in places.nearest_first] if places else []
        self._seen: _Seen | None = None
        try:
            personal = read_personal(store.home)
            self.policy = compiled(store, place.key, self.text, personal)
        except PolicyError:  # `current` says what is wrong with the person's own policy
            personal, self.policy = None, self._accepted_alone()
        self._base = personal, self.policy

    def current(self) -> Policy:
        seen = self._look()
        if problem := seen.problem:
            raise PolicyError(problem.cause, problem.fix, file=problem.file, line=problem.line)
        return seen.policy

    def stands(self, policy: Policy) -> bool:
        seen = self._seen
        if seen is None or seen.policy is not policy or seen.problem or seen.watch.moved():
            return False
        if self._store.documents.stamp(*self.place.key) != self._stamp:
            return False
        return seen.watch.unchanged() or all(are_on_disk(t.texts()) for t in seen.texts.values())

    def standing(self) -> str:
        """How the file compares: `same`, `changed`, `untrusted`, `vanished` or `broken`."""
        return self._look().standing

    def problem(self) -> PolicyError | None:
        """Why every call is refused."""
        return self._look().problem

    def _accepted_alone(self) -> Policy:
        try:
            return compiled(self._store, self.place.key, self.text, None)
        except PolicyError as error:  # an earlier version of Sayso let this slip pass
            cause = f"as you accepted it, it no longer loads: {error.cause}"
            fix = f"{error.fix or 'correct it'}; then run `sayso trust`"
            raise PolicyError(cause, fix, file=error.file, line=error.line) from None

    def _look(self) -> _Seen:
        last = self._seen
        if last and last.watch.unchanged():
            return last
        watch, earlier, personal = Watch(), last.texts if last else {}, self._base[0]
        texts, problem = dict(earlier), None
        try:
            personal = read_personal(self._store.home, watch, personal)
            texts = self._read(watch, earlier)
            if last and not last.problem and (texts, personal) == (earlier, last.personal):
                policy = last.policy
            else:
                policy = self._with_denials(texts, personal)
        except PolicyError as error:
            policy, problem = self.policy, self._problem(error)
            watch.expire()  # a writer can close a file without changing it
        standing = "broken" if problem else self._standing(texts.get(self.place.file))
        seen = self._seen = _Seen(watch, texts, personal, standing, policy, problem)
        return seen

    def _read(self, watch: Watch, earlier: dict[str, PolicyText]) -> dict[str, PolicyText]:
        def is_there(file: str) -> bool:
            watch.add(file)
            return reappears(file) if file in earlier else os.path.isfile(file)

        own = [self.place.file] if is_there(self.place.file) else []
        candidates = (
            f for f in self._candidates if f in own or (f != self.place.file and is_there(f))
        )
        files = dict.fromkeys([*own, *islice(candidates, 1)])
        return {file: read_policy(file, watch, earlier.get(file, self.text)) for file in files}

    def _with_denials(self, texts: dict[str, PolicyText], personal: PersonalText | None) -> Policy:
        if personal != self._base[0]:
            self._base = personal, compiled(self._store, self.place.key, self.text, personal)
        policy, folder = self._base[1], os.path.dirname(self.place.file)
        files, unaccepted = [*policy.files], []
        for file, text in texts.items():
            if file != self.place.file or not reads_alike(text, self.text):
                other = text.compile()
                files += other.files
                if other.denials or other.shell_allow is not None:
                    unaccepted.append((os.path.relpath(os.path.dirname(file), folder), other))
        return replace(policy, files=tuple(dict.fromkeys(files)), unaccepted=tuple(unaccepted))

    def _problem(self, error: PolicyError) -> PolicyError:
        """An agent hears this, and a file that nobody accepted can name any other to be quoted."""
        if error.file == os.path.join(self._store.home, PERSONAL_NAME):
            return error
        if STILL_BEING_WRITTEN in error.cause:
            return PolicyError(STILL_BEING_WRITTEN, "try again", file=error.file)
        return PolicyError("does not load", "`sayso trust` says why", file=error.file)

    def _standing(self, text: PolicyText | None) -> str:
        if text is None:
            return "same" if self.text.text == starter_text("coding") else "vanished"
        if reads_alike(text, self.text):
            return "same"
        return "changed" if self.is_accepted else "untrusted"


def trusted_project(store: Store, source: TrustedPolicy) -> Project:
    name = source.policy.project or source.place.owner
    return Project(store, name, source.place.file, source, policy_source="accepted")


def notice(places: Places, source: TrustedPolicy) -> str:
    """What a person should know, if the hooks do not follow the nearest policy file."""
    file, standing = source.place.file, source.standing()
    instead = f"{file} as you accepted it" if source.is_accepted else "the starting policy"
    nearest = next((p.file for p in places.nearest_first if os.path.lexists(p.file)), file)
    if problem := source.problem():
        return f"Every call is refused. {problem}."
    if standing == "vanished":
        return (
            f"{file} is gone. Hooks keep to it as you accepted it, "
            "until you restore it or run `sayso trust`."
        )
    if standing == "changed":
        return (
            f"{file} has changed. Its denials hold already; for the rest, "
            "hooks keep to what you accepted until you run `sayso trust`."
        )
    if standing == "untrusted" or nearest != file:
        return (
            f"Nobody has accepted {nearest}. Its denials hold already; for the rest, "
            f"hooks use {instead} until you run `sayso trust`."
        )
    return ""


def accepted_at(store: Store, place: Place) -> PolicyText | None:
    if (stored := store.documents.get(*place.key)) is None:
        return None
    text = msgspec.json.decode(stored, type=PolicyText)
    # It may have been accepted in another worktree, and its files are guarded in this one.
    model = text.model_file
    if model:
        relative = os.path.relpath(model[0], os.path.dirname(text.path))
        model = os.path.normpath(os.path.join(os.path.dirname(place.file), relative)), model[1]
    return replace(text, path=place.file, model_file=model)
