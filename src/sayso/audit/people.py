"""Which people a record concerns. Its `by` is not always a person."""

from collections.abc import Mapping
from typing import Any

from sayso.base.terms import Approval

# A host or an agent may share its name with a person.
_NOT_BY_A_PERSON = (Approval.HOST, Approval.GRANT)


def answered_by(record: Mapping[str, Any]) -> set[str]:
    """The people who approved or refused the call, or who did what the record tells."""
    checks = (c for c in record.get("checks") or () if c.get("approval") not in _NOT_BY_A_PERSON)
    names = {check.get("by") for check in checks} | {record.get("granted_by")}
    if record.get("event") != "run_started":  # by a key, an access token or a host
        names.add(record.get("by"))
    return {name for name in names if name}


def concerns(record: Mapping[str, Any], person: str) -> bool:
    """The store's index of names only narrows a search: it holds hosts' names too."""
    return record.get("user") == person or person in answered_by(record)
