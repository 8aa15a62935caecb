"""Records that a running server goes over to another policy."""

from collections.abc import Iterator
from contextlib import contextmanager

from sayso.gate.project import Project
from sayso.policy.compiled import Policy


@contextmanager
def policy_changing(project: Project, policy: Policy) -> Iterator[None]:
    """Holds the write lock, so that each decision is recorded on its own side of the change."""
    with project.store.write(project.name):
        project.record("policy_loaded", policy=policy.digest)
        yield
