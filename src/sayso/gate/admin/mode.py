"""The mode that a person sets for a project."""

from typing import Literal

from msgspec import Struct

from sayso.approval.requests import Person
from sayso.base.errors import RefusedError
from sayso.base.terms import MODE_ORDER, Mode
from sayso.gate.admin.rights import Right, require
from sayso.gate.project import Project


class ModeInForce(Struct, frozen=True):
    """`mode` is the one that is `wanted`, unless the policy's `max_mode` is stricter."""

    mode: Mode
    wanted: Mode
    set_by: Literal["person", "policy"]
    project: str


def mode_in_force(project: Project) -> ModeInForce:
    policy, chosen = project.policy(), chosen_mode(project)
    wanted = Mode(chosen or policy.mode)
    capped = min(wanted, policy.max_mode, key=MODE_ORDER)
    return ModeInForce(capped, wanted, "person" if chosen else "policy", project.name)


def chosen_mode(project: Project) -> Mode | None:
    chosen = project.store.projects.state(project.name)[2]
    return Mode(chosen) if chosen else None


def set_mode(project: Project, person: Person, mode: Mode | None) -> None:
    """None hands the choice back to the host and the policy."""
    cap = project.policy().max_mode
    with project.store.write(project.name):
        require(project, person, Right.POLICY, "setting the mode")
        if mode and MODE_ORDER(mode) > MODE_ORDER(cap):
            raise RefusedError(f"the policy's `max_mode` allows nothing looser than {cap}")
        before = chosen_mode(project)
        project.store.projects.set_mode(project.name, mode)
        who = {"agent": "human", "by": person.name, "channel": person.channel}
        project.record("mode_changed", mode=mode or "default", previous=before or "default", **who)
