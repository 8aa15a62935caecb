"""A person's remembered rules."""

from starlette.exceptions import HTTPException
from starlette.responses import Response

from sayso.approval.rule_entries import Entry
from sayso.gate.admin.rules import remove_rule
from sayso.server.web.site import key_of
from sayso.server.web.visit import Visit, go_to


def page(visit: Visit) -> Response:
    """Rules for everybody are listed too, since they also spare this person questions."""
    store, name = visit.site.store, visit.person.name
    projects = visit.site.projects_of(visit.person).values()
    listed = [
        (entry, _is_own(entry, name))
        for entry in reversed(store.rules.entries())
        if (rule := entry.rule)
        and (_is_own(entry, name) or (rule.user is None and rule.project in projects))
    ]
    return visit.page("rules.html", listed=listed, uses=store.activity.rule_uses())


def remove(visit: Visit) -> Response:
    store, name = visit.site.store, visit.person.name
    # Found and removed under one lock, since numbers shift when another rule goes.
    with store.write():
        for entry in store.rules.entries():
            if entry.rule and key_of(entry.rule.id) == visit.field("rule") and _is_own(entry, name):
                remove_rule(store, str(entry.number), name, visit.site.now())
                return go_to("/rules")
    raise HTTPException(404, "you have no such rule")


def _is_own(entry: Entry, name: str) -> bool:
    return name in (entry.written.get("user"), entry.written.get("created_by"))
