"""Makes, lists and removes remembered rules, each with its record."""

import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from msgspec import Struct

from sayso.approval.requests import Person, Request
from sayso.approval.rule_entries import Entry, entry_of
from sayso.base.clock import timestamp
from sayso.base.errors import InputError, RefusedError
from sayso.base.text import shortened
from sayso.core.decision import Proposal
from sayso.core.rules import Rule
from sayso.gate.admin.actors import Actor, check_manages, manages, name_of
from sayso.gate.admin.records import project_names
from sayso.gate.admin.rights import Right, admit_look, rights_in
from sayso.gate.home import Home
from sayso.gate.project import Project
from sayso.store.database import SHARED
from sayso.store.keys import Key
from sayso.store.store import Store

BY_API = "rules add, through the server"
_MOST_BY_API = 100_000  # characters, which is some 400 usual rules

Draft = dict[str, Any]
"""A rule as the rule file has it, less what is filled in when it is made."""


class NoRuleError(InputError):
    def __init__(self, number_or_id: str) -> None:
        super().__init__(f"there is no rule {number_or_id}", "`sayso rules` lists them")


class ListedRule(Struct, frozen=True):
    entry: Entry
    uses: int
    last_used: float | None
    removable: bool


def drafts_of(proposals: Iterable[Proposal], user: str, agent: str) -> list[Draft]:
    who = {"user": user, "agent": agent}
    return [{"operation": each.operation, "match": each.match, **who} for each in proposals]


def save_rules(project: Project, request: Request, person: Person) -> None:
    """What "always" does. The decision proposed these rules, so they have passed P5."""
    drafts = drafts_of(request.remember, request.user, request.agent)
    _add(project, drafts, person, f"always, for {request.id}")


def add_rules_of(home: Home, request: Request, person: Person, changes: Draft) -> list[Rule]:
    """Those that "always" would have saved, which have passed P5, whatever became of the call."""
    if not request.remember:
        raise RefusedError("that call is of a kind that is never remembered")
    drafts = [draft | changes for draft in drafts_of(request.remember, request.user, request.agent)]
    _check_may_add(person, drafts)
    project = home.of_request(request)
    return _settling(project, _add(project, drafts, person, f"rules add --from {request.id}"))


def add_rules(project: Project, drafts: Iterable[Draft], person: Person, origin: str) -> list[Rule]:
    """All or none. Returns those that were not there already."""
    drafts = list(drafts)
    _check_may_add(person, drafts)
    for draft in drafts:
        if objection := objection_to(project, draft["operation"], draft["match"]):
            raise RefusedError(_refusal(project, draft, objection))
    return _settling(project, _add(project, drafts, person, origin))


def widen_rule(home: Home, number_or_id: str, person: Person) -> Rule:
    """Makes a command rule count in all of its user's projects: the person's, if it names none."""
    check_manages(person, "making a rule for all projects")
    store, entry = home.store, _find(home.store, number_or_id)
    if entry.rule is None:
        raise InputError(f"rule {entry.number} is malformed: {entry.problem}")
    changes = {"id": entry.rule.id, "user": entry.rule.user or person.name}
    wider = entry_of(entry.number, entry.written | changes | {"all_projects": True})
    if wider.rule is None:
        raise InputError(f"rule {entry.number} cannot be widened: {wider.problem}")
    if not entry.all_projects:
        with _replacing(store, entry, [wider.written]):
            _record(store, "rule_added", wider, person.name, home.now(), origin="rules widen")
    return _settling(home.named(wider.rule.project), [wider.rule])[0]


def objection_to(project: Project, operation: str, match: str) -> str | None:
    """P5: why this may not be a rule."""
    from sayso.gate.admin.rule_review import rule_objection  # listing rules needs no parser

    return rule_objection(project, operation, match)


def rule_entries(project: Project, *, everywhere: bool = False) -> list[Entry]:
    entries = project.store.rules.entries()
    return [e for e in entries if e.rule and (everywhere or e.applies_in(project.name))]


def known_rules(project: Project) -> list[Rule]:
    """Those that apply in the project."""
    return [entry.rule for entry in rule_entries(project) if entry.rule]


def listed_rules(home: Home, actor: Actor) -> list[ListedRule]:
    """A person sees the rules for everybody too, since those also spare them questions."""
    entries = home.store.rules.entries()
    if not manages(actor):
        projects = project_names(home, actor)
        entries = [
            entry
            for entry in entries
            if (rule := entry.rule)
            and (_may_remove(actor, entry) or (rule.user is None and rule.project in projects))
        ]
    return _listed(home.store, entries, partial(_may_remove, actor))


def project_rules(project: Project, actor: Actor) -> list[ListedRule]:
    """Everybody's. One that the store's owner made for all projects is theirs to remove."""
    admit_look(project, actor, Right.RULES, "rules")
    return _listed(project.store, rule_entries(project), partial(_is_of, project))


def rules_for(project: Project, actor: Actor) -> list[ListedRule]:
    """In one project: everybody's for an administrator, and else the actor's own."""
    if Right.RULES in rights_in(project, actor):
        return project_rules(project, actor)
    if isinstance(actor, Key) and not actor.users:
        raise RefusedError(f"the key {actor.name} stands for no user, so it sees no rules")
    own = [entry for entry in rule_entries(project) if _may_remove(actor, entry)]
    return _listed(project.store, own, partial(_is_of, project))


def remove_rule(home: Home, number_or_id: str, actor: Actor) -> Entry:
    if not manages(actor):
        rules = (entry.rule for entry in home.store.rules.entries() if entry.rule)
        names = dict.fromkeys(rule.project for rule in rules if rule.id == number_or_id)
        for name in names:
            with suppress(NoRuleError):
                return remove_project_rule(home.named(name), number_or_id, actor)
        raise NoRuleError(number_or_id)
    return _remove(home, _find(home.store, number_or_id), actor)


def remove_project_rule(project: Project, rule_id: str, actor: Actor) -> Entry:
    with project.store.write(project.name):
        reaches_all = Right.RULES in rights_in(project, actor)
        for entry in project.store.rules.entries():
            is_meant = entry.rule and entry.rule.id == rule_id and _is_of(project, entry)
            if is_meant and (reaches_all or _may_remove(actor, entry)):
                return _remove(Home.of(project), entry, actor)
    raise NoRuleError(rule_id)


def _remove(home: Home, entry: Entry, actor: Actor) -> Entry:
    with _replacing(home.store, entry, []):
        if entry.rule:
            _record(home.store, "rule_removed", entry, name_of(actor), home.now())
    return entry


@contextmanager
def _replacing(store: Store, entry: Entry, new: list[Draft]) -> Iterator[None]:
    """Under its project's lock, it is found again by its text: numbers shift when a rule goes."""
    with store.write(entry.rule.project if entry.rule else SHARED):
        document = store.rules.document()
        if entry.written not in document["rules"]:
            raise NoRuleError(str(entry.number))
        at = document["rules"].index(entry.written)
        document["rules"][at : at + 1] = new
        yield
        _save(store, document)


def _listed(
    store: Store, entries: list[Entry], removable: Callable[[Entry], bool]
) -> list[ListedRule]:
    uses = store.activity.rule_uses()
    listed = []
    for entry in entries:
        count, last_used = uses.get(entry.rule.id if entry.rule else "", (0, None))
        listed.append(ListedRule(entry, count, last_used, removable(entry)))
    return listed


def _is_of(project: Project, entry: Entry) -> bool:
    return entry.rule is not None and entry.rule.project == project.name


def _find(store: Store, number_or_id: str) -> Entry:
    entries = store.rules.entries()
    by_id = (e for e in entries if e.rule and e.rule.id == number_or_id)
    by_number = (e for e in entries if str(e.number) == number_or_id)
    entry = next(by_number, next(by_id, None))
    if entry is None:
        raise NoRuleError(number_or_id)
    return entry


def _refusal(project: Project, draft: Draft, objection: str) -> str:
    from sayso.gate.admin.rule_offers import narrower_rules

    is_command = draft["operation"] == "shell.execute"
    offers = ", ".join(narrower_rules(project, draft["match"])) if is_command else ""
    instead = f". These can be rules: {shortened(offers, 400)}" if offers else ""
    return f"`{draft['match']}` was not added: {objection}{instead}"


def _check_may_add(person: Person, drafts: list[Draft]) -> None:
    if any(draft.get("user") != person.name or draft.get("all_projects") for draft in drafts):
        check_manages(person, "making a rule for others, or for all projects")


def _may_remove(actor: Actor, entry: Entry) -> bool:
    if isinstance(actor, Key):  # one made for a user stands for them, as on their laptop
        rule = entry.rule
        if not (rule and rule.user in actor.users):
            return False
        return actor.covers(str(rule.user), (rule.agent or "").partition("/")[0])
    owners = (entry.rule.user, entry.written.get("created_by")) if entry.rule else ()
    return manages(actor) or name_of(actor) in owners


def _add(project: Project, drafts: list[Draft], person: Person, origin: str) -> list[Rule]:
    store, now = project.store, project.clock()
    made = {"project": project.name, "created_by": person.name, "created_at": timestamp(now)}
    with store.write(project.name):
        store.timeline.settle(project.name, project.clock())
        document = store.rules.document()
        present = {_meaning(entry) for entry in store.rules.entries() if entry.rule}
        added = []
        for draft in drafts:
            written = {**draft, **made, "id": secrets.token_hex(5), "origin": origin}
            if draft.get("all_projects"):  # or it would be for everybody who shares the store
                written.setdefault("user", person.name)
            entry = entry_of(0, written)
            if entry.rule is None:
                raise InputError(f"that is not a rule: {entry.problem}")
            if _meaning(entry) not in present:
                present.add(_meaning(entry))
                document["rules"].append(written)
                added.append(entry.rule)
                _record(store, "rule_added", entry, person.name, now, origin=origin)
        if added and origin == BY_API:
            _check_room(project, document, person)
        if added:
            _save(store, document)
    return added


def _check_room(project: Project, document: dict[str, Any], person: Person) -> None:
    """Any employee can call the API, and every project's rules are kept and read together."""
    own = {"project": project.name, "created_by": person.name, "origin": BY_API}.items()
    theirs = [each for each in document["rules"] if type(each) is dict and own <= each.items()]
    if len(str(theirs)) > _MOST_BY_API:
        raise RefusedError("you have added as many rules here as one person may; remove some")


def _settling(project: Project, added: list[Rule]) -> list[Rule]:
    from sayso.gate.approvals.settling import settle_covered  # listing rules needs no parser

    for user in {rule.user for rule in added}:
        settle_covered(project, [rule.match for rule in added], user)
    return added


def _save(store: Store, document: dict[str, Any]) -> None:
    with store.write() as transaction:
        if not store.database.remote:
            # The file is outside the transaction: if the record fails, so must the change.
            storage = store.rules.storage
            transaction.undo.append(partial(storage.write, storage.read()))
        store.rules.save(document)


def _record(store: Store, event: str, entry: Entry, by: str, now: float, **fields: Any) -> None:
    rule = entry.rule
    assert rule is not None
    about = {"rule": rule.id, "operation": rule.operation, "match": rule.match}
    who = {"user": rule.user, "agent": rule.agent, "by": by}
    if entry.all_projects:
        fields["all_projects"] = True
    store.records.append(rule.project, event, now, about | who | fields)


def _meaning(entry: Entry) -> tuple[object, ...]:
    rule = entry.rule
    assert rule is not None
    where = entry.all_projects or rule.project
    return rule.operation, rule.match, where, rule.user, rule.agent, rule.expires
