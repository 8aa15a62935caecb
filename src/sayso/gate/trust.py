"""The policy as a person last accepted it, which is the only one that hooks use."""

import msgspec

from sayso.approval.requests import Person
from sayso.gate.project import Project
from sayso.policy.loading import PolicyText

_DOCUMENT = "trusted-policy-1"


def trusted_text(project: Project) -> PolicyText | None:
    stored = project.store.documents.get(project.name, _DOCUMENT)
    return msgspec.json.decode(stored, type=PolicyText) if stored else None


def accept(project: Project, text: PolicyText, person: Person) -> None:
    """`text` is what the person saw, not whatever the file holds by now."""
    policy = text.compile()
    with project.store.write():
        project.store.documents.put(project.name, _DOCUMENT, msgspec.json.encode(text).decode())
        project.record("policy_trusted", policy=policy.digest, by=person.name)
