"""Makes and removes remembered rules, each with its record."""

import secrets
from collections.abc import Iterable
from functools import partial
from typing import Any

from sayso.approval.requests import Person, Request
from sayso.approval.rule_entries import Entry, entry_of
from sayso.base.clock import timestamp
from sayso.base.errors import InputError
from sayso.core.rules import Rule
from sayso.gate.project import Project
from sayso.store.store import Store


def save_rules(project: Project, request: Request, person: Person) -> None:
    """What "always" does. The decision proposed these rules, so they have passed P5."""
    narrowing = {"user": request.user, "agent": request.agent}
    drafts = [{"operation": p.operation, "match": p.match, **narrowing} for p in request.remember]
    add_rules(project, drafts, person, f"always, for {request.id}")


def add_rules(
    project: Project, drafts: Iterable[dict[str, Any]], person: Person, origin: str
) -> list[Rule]:
    """Returns those that were not there already. The caller has checked them against P5."""
    store, now = project.store, project.clock()
    made = {"project": project.name, "created_by": person.name, "created_at": timestamp(now)}
    with store.write():
        document = store.rules.document()
        present = {_meaning(e.rule) for e in store.rules.entries() if e.rule}
        added = []
        for draft in drafts:
            written = {**draft, **made, "id": secrets.token_hex(5), "origin": origin}
            entry = entry_of(0, written)
            if entry.rule is None:
                raise InputError(f"that is not a rule: {entry.problem}")
            if _meaning(entry.rule) not in present:
                present.add(_meaning(entry.rule))
                document["rules"].append(written)
                added.append(entry.rule)
                _record(store, "rule_added", entry.rule, person.name, now, origin=origin)
        if added:
            _save(store, document)
    return added


def remove_rule(store: Store, number_or_id: str, by: str, now: float) -> Entry:
    with store.write():
        document = store.rules.document()
        entries = store.rules.entries()
        by_id = (e for e in entries if e.rule and e.rule.id == number_or_id)
        entry = next((e for e in entries if str(e.number) == number_or_id), next(by_id, None))
        if entry:
            del document["rules"][entry.number - 1]
            if entry.rule:
                _record(store, "rule_removed", entry.rule, by, now)
            _save(store, document)
            return entry
    raise InputError(f"there is no rule {number_or_id}", "`sayso rules` lists them")


def _save(store: Store, document: dict[str, Any]) -> None:
    with store.write() as transaction:
        if not store.database.remote:
            # The file is outside the transaction: if the record fails, so must the change.
            storage = store.rules.storage
            transaction.undo.append(partial(storage.write, storage.read()))
        store.rules.save(document)


def _record(store: Store, event: str, rule: Rule, by: str, now: float, **fields: str) -> None:
    about = {"rule": rule.id, "operation": rule.operation, "match": rule.match}
    who = {"user": rule.user, "agent": rule.agent, "by": by}
    store.records.append(rule.project, event, now, about | who | fields)


def _meaning(rule: Rule) -> tuple[object, ...]:
    return rule.operation, rule.match, rule.project, rule.user, rule.agent, rule.expires
