"""Drops old records, leaving a chain that still verifies."""

from sayso.approval.requests import Person
from sayso.audit import chain
from sayso.base.clock import local_time, timestamp
from sayso.base.errors import InputError, RefusedError
from sayso.gate.admin.actors import check_manages
from sayso.gate.project import Project
from sayso.store.records import Filter


def prune(project: Project, before: float, person: Person) -> int:
    """Returns how many records went. A record of the pruning vouches for the new start."""
    check_manages(person, "pruning the record")
    if before > project.clock():
        raise InputError(f"{local_time(before)} is in the future", "give a date that has passed")
    records = project.store.records
    # Pruning a broken chain would destroy the evidence that it was broken.
    if not (found := chain.verify(records.links(project.name))).ok:
        raise RefusedError(f"nothing was pruned, because {found.problem}")
    with project.store.write(project.name):
        # Up to the first record that is kept: clocks can step back, and the chain has no gaps.
        kept = next(records.scan(project.name, Filter(since=before)), None)
        last = (
            chain.Checkpoint(kept["seq"] - 1, kept["prev"]) if kept else records.head(project.name)
        )
        first = next(records.scan(project.name), None)
        if first is None or first["seq"] > last.seq:
            return 0
        count = last.seq - first["seq"] + 1
        about = {"through": str(last), "before": timestamp(before), "removed": count}
        project.record(chain.PRUNED, by=person.name, **about)
        return records.drop_through(project.name, last.seq)
