"""Remembered rules and grants: everybody's for an administrator, else one's own."""

from typing import Any

from sayso.approval.requests import Person
from sayso.base.errors import InputError
from sayso.core.grants import Grant
from sayso.core.rules import Rule
from sayso.gate.admin import grants, rules
from sayso.gate.admin.actors import Actor
from sayso.gate.admin.rights import Right, rights_in
from sayso.gate.admin.rule_sources import Imported, from_record, import_own, remote_objection
from sayso.gate.admin.rule_views import described
from sayso.gate.analysis.suggestions import Advice, suggestions, unused_rules
from sayso.gate.remote.admin_wire import AdviceQuery, NewGrant, NewRule, RecordId, RuleList
from sayso.server.api.callers import FOR_STAFF, Kind
from sayso.server.api.endpoint import Asked, Operation


def list_rules(asked: Asked[Actor]) -> list[dict[str, Any]]:
    """The rules that the caller may see. A key that is limited to users sees theirs."""
    project = asked.project
    found = rules.rules_for(project, asked.caller)
    # A rule's number is its place among those of every project.
    return [described(each, project, project.clock()) | {"number": None} for each in found]


def add_rule(asked: Asked[Person], body: NewRule) -> list[Rule]:
    """Remember a rule for the caller's own calls. The reply lists those that were new."""
    project, person = asked.project, asked.caller
    if body.record and not (body.operation or body.match):
        drafts = from_record(project, person, body.record)
    elif body.operation and body.match and not body.record:
        if objection := remote_objection(body.operation, body.match):
            raise InputError(objection)
        drafts = [{"operation": body.operation, "match": body.match, "user": person.name}]
    else:
        raise InputError("give `operation` and `match`, or `record`")
    narrowing = {"agent": body.agent, "expires": body.expires}
    changes = {name: value for name, value in narrowing.items() if value is not None}
    return rules.add_rules(project, [each | changes for each in drafts], person, rules.BY_API)


def import_rules(asked: Asked[Person], body: RuleList) -> Imported:
    """Add a rule file's rules for the caller's own calls. The reply says which were left out."""
    return import_own(asked.project, asked.caller, body.rules)


def remove_rule(asked: Asked[Actor], body: RecordId) -> dict[str, Any]:
    """Remove a rule, by its id. The reply is the rule as it was written."""
    removed: dict[str, Any] = rules.remove_project_rule(
        asked.project, body.id, asked.caller
    ).written
    return removed


def suggest_rules(asked: Asked[Person], query: AdviceQuery) -> Advice:
    """Rules for what keeps being approved for the caller, and their own that have gone unused."""
    project, user = asked.project, asked.caller.name
    found = suggestions(
        project, query.since.timestamp() if query.since else None, query.limit, user
    )
    idle = ((entry.rule, entry.written) for entry in unused_rules(project, query.unused))
    own = [written | {"id": rule.id} for rule, written in idle if rule and rule.user == user]
    return Advice(found, own)


def make_grant(asked: Asked[Person], body: NewGrant) -> Grant:
    """Let a leader approve, for a while, some exceptions that the caller could approve."""
    scope = body.agent, body.kinds, body.target, body.expires
    return grants.make_grant(asked.project, asked.caller, *scope)


def list_grants(asked: Asked[Person]) -> list[Grant]:
    """The grants, live and past. Their times are in seconds since 1970."""
    sees_all = Right.RULES in rights_in(asked.project, asked.caller)
    return (grants.every_grant if sees_all else grants.grants_of)(asked.project, asked.caller)


def revoke_grant(asked: Asked[Person], body: RecordId) -> Grant:
    """Revoke a grant, by its id."""
    return grants.revoke_grant(asked.project, body.id, asked.caller)


OPERATIONS = (
    Operation("GET /v1/rules", FOR_STAFF, list_rules),
    Operation("POST /v1/rules", Kind.PERSON, add_rule),
    Operation("POST /v1/rules/import", Kind.PERSON, import_rules),
    Operation("POST /v1/rules/remove", FOR_STAFF, remove_rule),
    Operation("GET /v1/rules/suggestions", Kind.PERSON, suggest_rules),
    Operation("POST /v1/grants", Kind.PERSON, make_grant),
    Operation("GET /v1/grants", Kind.PERSON, list_grants),
    Operation("POST /v1/grants/revoke", Kind.PERSON, revoke_grant),
)
