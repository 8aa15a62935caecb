"""`sayso trust`: shows how the policy differs from what the hooks use, and accepts it."""

from __future__ import annotations

import difflib
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from sayso.base.errors import InputError
from sayso.base.places import POLICY_NAME, find_policy
from sayso.cli.options import common_options, given, wants_json
from sayso.cli.output import complain, report, say
from sayso.cli.person import require_person

if TYPE_CHECKING:
    from sayso.gate.project import Project
    from sayso.policy.loading import PolicyText

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def named_policy() -> str | None:
    named = given("policy") or os.environ.get("SAYSO_POLICY")
    return find_policy(named) if named else None


def asks_aside() -> bool:
    """A question must reach the terminal, wherever standard output has been sent."""
    return wants_json() or (not sys.stdout.isatty() and sys.stderr.isatty())


def warn_if_hooks_differ(project: Project) -> None:
    """Commands follow the nearest policy file, and hooks the nearest that a person accepted."""
    from sayso.gate.admin.trust import TrustedPolicy, notice, places_from, trusted_project

    if given("policy") or not _hooks_are_installed():
        return
    store = project.store
    places = places_from(store, os.getcwd(), named_policy())
    trusted = TrustedPolicy(store, places.binding(store)[0])
    if (theirs := trusted_project(store, trusted).name) != project.name:
        about = f"this command is about the project {project.name}, but hooks here use {theirs}"
        complain(f"{about}. {notice(places, trusted)}")


def _hooks_are_installed() -> bool:
    from sayso.hosts.hooks.hosts import HOSTS
    from sayso.hosts.hooks.settings import is_installed

    for host in HOSTS.values():
        with suppress(InputError):  # `sayso doctor` reports settings that cannot be read
            if is_installed(host):
                return True
    return False


@click.command()
@common_options
def trust() -> None:
    """Show how the policy has changed, and accept it for the hooks (needs a person)."""
    from sayso.gate.admin.trust import accept, accepted_at, places_from, reads_alike
    from sayso.gate.project import Project
    from sayso.policy.loading import PolicyText, read_policy
    from sayso.policy.starters import starter_text
    from sayso.store.store import Store

    person, store, aside = require_person("trusting a policy"), Store.open(), asks_aside()
    named = named_policy()
    for place in places_from(store, os.getcwd(), named).nearest_first:
        accepted, exists = accepted_at(store, place), os.path.lexists(place.file)
        if accepted or exists or named:
            break
    else:
        raise InputError(f"there is no {POLICY_NAME} here or above", "run `sayso init`")
    starter = PolicyText(place.file, starter_text("coding"))
    text = starter if accepted and not exists else read_policy(place.file)
    name = text.compile().project or place.owner
    result = {"policy": place.file, "project": name}
    if accepted and reads_alike(accepted, text):
        report(result | {"trusted": True}, f"{place.file} is as you accepted it.")
        return

    labels = (
        "as you accepted it" if accepted else "the starting policy",
        place.file if exists else f"the starting policy, since {place.file} is gone",
    )
    lines = list(_difference(accepted or starter, text, *labels))
    for line in lines or [f"{place.file} is the starting policy, unchanged."]:
        say(line, err=aside, fg=_COLOURS.get(line[0]))
    if name != place.owner:
        say(f"It shares the rules, mode and record of the project {name}.", err=aside, bold=True)
    trusted = click.confirm("Let the hooks use it?", err=aside)
    if trusted:
        accept(Project(store, name, place.file), text, person)
    report(result | {"trusted": trusted}, "Accepted." if trusted else "Nothing has changed.")
    sys.exit(0 if trusted else 1)


def _difference(old: PolicyText, new: PolicyText, was: str, now: str) -> Iterator[str]:
    def lines(text: str) -> list[str]:
        # Any other line break stays, to be spelled out: YAML readers disagree about them.
        return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []

    yield from difflib.unified_diff(lines(old.text), lines(new.text), was, now, lineterm="")
    (_, before), (file, after) = (each.model_file or ("no model", "") for each in (old, new))
    yield from difflib.unified_diff(lines(before), lines(after), was, file, lineterm="")
