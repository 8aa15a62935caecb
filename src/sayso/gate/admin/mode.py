"""The mode that a person sets for a project."""

from sayso.approval.requests import Person
from sayso.base.errors import RefusedError
from sayso.base.terms import MODE_ORDER, Mode
from sayso.gate.admin.actors import check_manages
from sayso.gate.project import Project


def chosen_mode(project: Project) -> Mode | None:
    chosen = project.store.projects.state(project.name)[2]
    return Mode(chosen) if chosen else None


def set_mode(project: Project, person: Person, mode: Mode | None) -> None:
    """None hands the choice back to the host and the policy."""
    check_manages(person, "setting the mode")
    cap = project.policy().max_mode
    if mode and MODE_ORDER(mode) > MODE_ORDER(cap):
        raise RefusedError(f"the policy's `max_mode` allows nothing looser than {cap}")
    with project.store.write(project.name):
        before = chosen_mode(project)
        project.store.projects.set_mode(project.name, mode)
        who = {"agent": "human", "by": person.name, "channel": person.channel}
        project.record("mode_changed", mode=mode or "default", previous=before or "default", **who)
