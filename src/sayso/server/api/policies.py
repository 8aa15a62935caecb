"""A project's policy: its published versions, trying a draft, and the mode."""

from sayso.approval.requests import Person
from sayso.gate.admin import policies
from sayso.gate.admin.actors import Actor
from sayso.gate.admin.mode import ModeInForce, mode_in_force, set_mode
from sayso.gate.admin.runs import check_for_runs
from sayso.gate.analysis.publishing import Preview, preview, replay_draft
from sayso.gate.analysis.replay import Replay
from sayso.gate.remote.admin_wire import NewMode
from sayso.gate.remote.policy_wire import (
    Draft,
    NewVersion,
    Rollback,
    Trial,
    VersionQuery,
    VersionView,
    version_view,
)
from sayso.server.api.callers import FOR_STAFF, Kind
from sayso.server.api.endpoint import Asked, Operation


def preview_policy(asked: Asked[Actor], body: Draft) -> Preview:
    """The difference from the version in force, and how recent calls would be decided."""
    return preview(asked.project, asked.caller, body.policy)


def publish_policy(asked: Asked[Actor], body: NewVersion) -> VersionView:
    """Publish a version. It decides the next call, on every replica."""
    version = policies.publish(
        asked.project,
        asked.caller,
        body.policy,
        replacing=body.replacing,
        note=body.note,
        tests=body.tests,
    )
    return version_view(version)


def roll_back_policy(asked: Asked[Actor], body: Rollback) -> VersionView:
    """Publish an earlier version again."""
    return version_view(policies.roll_back(asked.project, asked.caller, body.version, body.note))


def policy_history(asked: Asked[Actor]) -> list[VersionView]:
    """The published versions, newest first."""
    return [*map(version_view, policies.history(asked.project, asked.caller))]


def policy_files(asked: Asked[Actor], query: VersionQuery) -> dict[str, str]:
    """The text of each file of a version, by its name."""
    return policies.files_of(asked.project, asked.caller, query.version)


def replay_calls(asked: Asked[Actor], body: Trial) -> Replay:
    """How the recorded calls would be decided under a draft. It is for auditors."""
    return replay_draft(asked.project, asked.caller, body.policy, body.calls.filter())


def show_mode(asked: Asked[Actor]) -> ModeInForce:
    """The project's mode."""
    check_for_runs(asked.caller)
    return mode_in_force(asked.project)


def change_mode(asked: Asked[Person], body: NewMode) -> ModeInForce:
    """Set the mode for everybody in the project. It is for administrators."""
    set_mode(asked.project, asked.caller, body.mode)
    return mode_in_force(asked.project)


OPERATIONS = (
    Operation("POST /v1/replay", FOR_STAFF, replay_calls),
    Operation("GET /v1/mode", FOR_STAFF, show_mode),
    Operation("POST /v1/mode", Kind.PERSON, change_mode),
    Operation("POST /v1/policy/preview", FOR_STAFF, preview_policy),
    Operation("POST /v1/policy", FOR_STAFF, publish_policy),
    Operation("GET /v1/policy", FOR_STAFF, policy_files),
    Operation("GET /v1/policy/history", FOR_STAFF, policy_history),
    Operation("POST /v1/policy/rollback", FOR_STAFF, roll_back_policy),
)
