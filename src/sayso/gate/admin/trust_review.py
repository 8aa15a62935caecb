"""What a person is shown before they accept a policy."""

import os
from collections.abc import Iterator

from msgspec import Struct

from sayso.base.errors import InputError
from sayso.base.line_diffs import unified_diff
from sayso.base.places import POLICY_NAME
from sayso.gate.admin.trust import accepted_at, notice, places_from, reads_alike
from sayso.gate.home import Home
from sayso.gate.project import Project
from sayso.policy.extending import located
from sayso.policy.loading import PolicyText, read_policy
from sayso.policy.starters import starter_text


class Review(Struct, frozen=True):
    project: Project
    text: PolicyText
    """What a yes accepts."""
    difference: list[str] | None
    """From what the hooks use now, as a unified diff. None if it is accepted already."""
    shares_project: bool
    """It names a project, and so has the rules, mode and record of any other that does."""


def review(home: Home, start: str, named: str | None) -> Review:
    for place in places_from(home.store, start, named).nearest_first:
        accepted, exists = accepted_at(home.store, place), os.path.lexists(place.file)
        if accepted or exists or named:
            break
    else:
        raise InputError(f"there is no {POLICY_NAME} here or above", "run `sayso init`")
    starter = PolicyText(place.file, starter_text("coding"))
    text = starter if accepted and not exists else read_policy(place.file)
    name = text.compile().project or place.owner
    was = "as you accepted it" if accepted else "the starting policy"
    now = place.file if exists else f"the starting policy, since {place.file} is gone"
    same = accepted and reads_alike(accepted, text)
    difference = None if same else list(_difference(accepted or starter, text, was, now))
    return Review(home.project_at(name, place.file), text, difference, name != place.owner)


def hooks_differ(project: Project, start: str, named: str | None) -> str:
    """Commands follow the nearest policy file, and hooks the nearest that a person accepted."""
    theirs, trusted, places = Home.of(project).hooked(start, named)
    if theirs.name == project.name:
        return ""
    about = f"this command is about the project {project.name}, but hooks here use {theirs.name}"
    return f"{about}. {notice(places, trusted)}"


def _difference(old: PolicyText, new: PolicyText, was: str, now: str) -> Iterator[str]:
    yield from unified_diff(old.text, new.text, was, now)
    earlier, later = dict(old.extended), dict(new.extended)
    for name in later | earlier:
        file = located(new.path, name)
        labels = was if name in earlier else "not extended", file if name in later else "nothing"
        yield from unified_diff(earlier.get(name, ""), later.get(name, ""), *labels)
    (_, before), (file, after) = (each.model_file or ("no model", "") for each in (old, new))
    yield from unified_diff(before, after, was, file)
    earlier, later = dict(old.modules), dict(new.modules)
    for name in later | earlier:
        yield from unified_diff(
            earlier.get(name, ""), later.get(name, ""), was, f"the module {name}"
        )
    earlier, later = ({each.name: each.text for each in text.attachments} for text in (old, new))
    for name in later | earlier:
        yield from unified_diff(
            earlier.get(name, ""), later.get(name, ""), was, located(new.path, name)
        )
