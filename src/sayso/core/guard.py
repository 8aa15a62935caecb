"""Sayso guards itself under every policy: an agent cannot loosen the gate through the gate."""

from sayso.base.terms import Access, Effect
from sayso.core.case import Case
from sayso.core.parts import File, Part
from sayso.core.sensitive_files import is_guarded_name
from sayso.policy.patterns import folded, within

_OBJECTIONS = {
    Effect.SAYSO_ADMIN: "that `sayso` command is for people; agents have `sayso exception`, "
    "`sayso handoff` and `sayso check --agent-view`",
    Effect.HOOKS_OFF: "it starts an agent with its hooks switched off",
}


def guard_objection(case: Case, part: Part) -> str | None:
    if part.file is None:
        if not part.tags:
            return None
        return next((_OBJECTIONS[t.effect] for t in part.tags if t.effect in _OBJECTIONS), None)
    file = part.file
    state = folded(case.facts.machine.state_folder())
    names = {folded(file.path), folded(file.written_as)}
    if file.use.access is not Access.LIST and _any_within(names, [state]):
        return "Sayso's own state is out of an agent's reach"
    if file.changes and _changes_settings(case, file, names, state):
        return "only a person changes Sayso's policy or a host's hook settings"
    return None


def _changes_settings(case: Case, file: File, names: set[str], state: str) -> bool:
    if any(map(is_guarded_name, {*names, folded(file.use.path)})):
        return True
    machine = case.facts.machine
    guarded = [machine.resolve(path, case.folder) for path in case.policy.files]
    guarded += machine.guarded_paths(case.run.root)
    if _any_within(names, guarded):
        return True
    takes_all_below = file.use.access is Access.DELETE and file.use.tree and not file.use.some
    return takes_all_below and any(
        within(folded(path), folded(file.path)) and machine.exists(path)
        for path in (*guarded, state)
    )


def _any_within(names: set[str], folders: list[str]) -> bool:
    for folder in folders:
        start = folded(folder).rstrip("/") + "/"
        for name in names:
            if f"{name}/".startswith(start):
                return True
    return False
