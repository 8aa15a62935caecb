"""Publishes versions of a project's policy, lists them, and goes back to an earlier one."""

import os
import re

from sayso.base.errors import InputError, RefusedError
from sayso.base.line_diffs import unified_diff
from sayso.base.text import shortened
from sayso.gate.admin.actors import Actor, NotFoundError, name_of
from sayso.gate.admin.publishable import check_apart, compiled_draft
from sayso.gate.admin.rights import Right, admit_look, require
from sayso.gate.project import Project
from sayso.gate.published import PUBLISHED
from sayso.policy.compiled import Policy
from sayso.policy.loading import PolicyText
from sayso.store.policies import Version

__all__ = [
    "Version",
    "changes_in",
    "checked_policy",
    "difference",
    "files_of",
    "history",
    "named_files",
    "project_named_by",
    "publish",
    "roll_back",
    "text_of",
]

_PROJECT_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
_LONGEST_NOTE = 500


def project_named_by(policy: Policy) -> str:
    """It goes into addresses, so it is plain."""
    if not _PROJECT_NAME.fullmatch(policy.project or ""):
        fix = "give it a line like `project: hr`, of up to 64 letters, digits, dots and dashes"
        raise InputError("a published policy must name its project", fix, file=policy.files[0])
    return str(policy.project)


def checked_policy(project: Project, actor: Actor, text: PolicyText) -> Policy:
    """The policy that `text` makes, if the actor may publish it here."""
    require(project, actor, Right.POLICY, "publishing a policy")
    if project.policy_source != PUBLISHED:
        raise RefusedError("this server follows a policy file; start it with --published")
    policy = compiled_draft(text)
    if project_named_by(policy) != project.name:
        raise RefusedError(f"that policy is for the project {policy.project}, not {project.name}")
    check_apart(project, actor, policy)
    return policy


def publish(
    project: Project,
    actor: Actor,
    text: PolicyText,
    *,
    replacing: int | None = None,
    note: str = "",
    tests: int | None = None,
) -> Version:
    """`replacing` is the version that the publisher compared it with, or 0 for none.

    `tests` is how many passed, by the publisher's word. The same files again make no new version.
    """
    policy = checked_policy(project, actor, text)
    with project.store.write(project.name):
        require(project, actor, Right.POLICY, "publishing a policy")
        latest = project.store.policies.latest(project.name)
        if latest and not difference(text_of(project, latest.number), text):
            return latest
        if replacing not in (None, latest.number if latest else 0):
            raise RefusedError("somebody has published another version meanwhile; look again")
        return _add(project, actor, text, policy, note, tests=tests)


def roll_back(project: Project, actor: Actor, number: int | None = None, note: str = "") -> Version:
    """Publishes an earlier version again. By default, that before the text now in force."""
    require(project, actor, Right.POLICY, "rolling back a policy")
    versions = _versions(project)
    if not versions:
        raise RefusedError(f"no policy of {project.name} has been published")
    # Counted from where this text first came in, so that a second rollback goes further back.
    in_force = versions[0].restores or versions[0].number
    wanted = in_force - 1 if number is None else number
    if (earlier := next((each for each in versions if each.number == wanted), None)) is None:
        raise NotFoundError(f"there is no {f'version {number}' if number else 'earlier version'}")
    if (origin := earlier.restores or earlier.number) == in_force:
        raise RefusedError(f"the text of version {wanted} is in force already")
    text = text_of(project, origin)
    policy = text.compile()
    with project.store.write(project.name):
        require(project, actor, Right.POLICY, "rolling back a policy")
        if project.store.policies.latest(project.name) != versions[0]:
            raise RefusedError("somebody has published another version meanwhile; look again")
        return _add(project, actor, text, policy, note, restores=origin)


def history(project: Project, actor: Actor) -> list[Version]:
    """Newest first."""
    admit_look(project, actor, Right.POLICY, "policy versions")
    return _versions(project)


def files_of(project: Project, actor: Actor, number: int | None) -> dict[str, str]:
    """By default, of the latest version."""
    admit_look(project, actor, Right.POLICY, "policy", version=number)
    if number is None:
        number = next((each.number for each in _versions(project)), 1)
    return named_files(text_of(project, number))


def changes_in(project: Project, actor: Actor, number: int) -> list[str]:
    """From the version before it."""
    admit_look(project, actor, Right.POLICY, "policy", version=number)
    text = text_of(project, number)
    return difference(project.store.policies.text(project.name, number - 1), text)


def text_of(project: Project, number: int) -> PolicyText:
    if (text := project.store.policies.text(project.name, number)) is None:
        raise NotFoundError(f"there is no version {number}; `sayso policy history` lists them")
    return text


def named_files(text: PolicyText) -> dict[str, str]:
    """Each by its path from the policy's folder, which is the same wherever it was published."""
    folder = os.path.dirname(text.path) or "."
    return {os.path.relpath(path, folder): each for path, each in text.texts().items()}


def difference(old: PolicyText | None, new: PolicyText) -> list[str]:
    """As a unified diff."""
    before, after = named_files(old) if old else {}, named_files(new)
    return [
        line
        for name in after | before
        for line in unified_diff(
            before.get(name, ""),
            after.get(name, ""),
            f"a/{name}" if name in before else "/dev/null",
            f"b/{name}" if name in after else "/dev/null",
        )
    ]


def _versions(project: Project) -> list[Version]:
    """A server that follows a file has none, whatever else is in its store."""
    is_published = project.policy_source == PUBLISHED
    return project.store.policies.newest_first(project.name) if is_published else []


def _add(
    project: Project,
    actor: Actor,
    text: PolicyText,
    policy: Policy,
    note: str,
    restores: int | None = None,
    tests: int | None = None,
) -> Version:
    store, note = project.store, shortened(note.strip(), _LONGEST_NOTE)
    latest = store.policies.latest(project.name)
    number = latest.number + 1 if latest else 1
    about = {"version": number, "policy": policy.digest, "restores": restores, "tests": tests}
    project.record("policy_published", by=name_of(actor), note=note or None, **about)
    version = Version(
        number=number,
        digest=policy.digest,
        author=name_of(actor),
        created=project.clock(),
        seq=store.records.head(project.name).seq,
        note=note,
        restores=restores,
    )
    store.policies.add(project.name, version, text)
    return version
