"""What publishing a policy would change: in its text, and in the calls that were recorded."""

from msgspec import Struct
from msgspec.structs import asdict

from sayso.gate.admin.actors import Actor
from sayso.gate.admin.policies import checked_policy, difference, text_of
from sayso.gate.admin.publishable import compiled_draft
from sayso.gate.admin.rights import Right, admit_look, note_look, rights_in
from sayso.gate.analysis.replay import Replay, replay
from sayso.gate.project import Project
from sayso.policy.loading import PolicyText
from sayso.store.records import Filter

RECORDS_REPLAYED = 20_000


class Preview(Struct, frozen=True):
    replaces: int
    """The version in force, or 0."""
    difference: list[str]
    replay: Replay
    """Of the calls among the latest 20,000 records."""


def preview(project: Project, actor: Actor, text: PolicyText) -> Preview:
    policy, store = checked_policy(project, actor, text), project.store
    note_look(project, actor, "replay", policy=policy.digest)
    latest = store.policies.latest(project.name)
    changes = difference(text_of(project, latest.number) if latest else None, text)
    if not changes:
        return Preview(latest.number if latest else 0, [], Replay(0, [], []))
    recent = Filter(after=max(0, store.records.head(project.name).seq - RECORDS_REPLAYED))
    found = replay(_apart(project), policy, recent)
    if Right.AUDIT not in rights_in(project, actor):  # a build's log is no place for the calls
        for change in found.changes:
            change.examples = [{"id": each["id"]} for each in change.examples]
    return Preview(latest.number if latest else 0, changes, found)


def replay_draft(project: Project, actor: Actor, text: PolicyText, wanted: Filter) -> Replay:
    """It shows recorded calls, so it is for those who may read the whole record."""
    admit_look(project, actor, Right.AUDIT, "replay", **asdict(wanted) | {"after": None})
    return replay(_apart(project), compiled_draft(text), wanted)


def _apart(project: Project) -> Project:
    """With caches of its own, or a draft's model would push out that of the calls being served."""
    file, source = project.policy_file, project.source
    return Project(project.store, project.name, file, source, project.policy_source)
