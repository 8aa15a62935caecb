"""Whether a project's record, and the store that holds it, are whole."""

from sayso.audit import chain
from sayso.gate.project import Project
from sayso.store.identity import StoreLostError


def verify_record(project: Project, *checkpoints: chain.Checkpoint) -> chain.Verification:
    """An empty record proves nothing, since it is also what a deleted one looks like."""
    store = project.store
    try:
        confirm_store(project)
        found = chain.verify(store.records.links(project.name), *checkpoints)
    except StoreLostError as error:
        return chain.Verification(False, 0, problem=str(error))
    if found.ok and not found.records:
        problem = f"{store.database.name} has no record of {project.name}"
        return chain.Verification(False, 0, problem=f"{problem}: it was never used, or is lost")
    return found


def confirm_store(project: Project) -> None:
    """Raises StoreError if it cannot be reached, or is not the one that was in use."""
    project.store.database.confirm()
    project.store.records.ends.of(project.name)
