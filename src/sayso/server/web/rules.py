"""A person's remembered rules."""

from starlette.exceptions import HTTPException
from starlette.responses import Response

from sayso.gate.admin.rules import listed_rules, remove_rule
from sayso.server.web.site import key_of
from sayso.server.web.visit import Visit, go_to


def page(visit: Visit) -> Response:
    listed = listed_rules(visit.site.home, visit.person)
    return visit.page("rules.html", listed=listed[::-1])


def remove(visit: Visit) -> Response:
    home, person = visit.site.home, visit.person
    for listed in listed_rules(home, person):
        if (
            listed.removable
            and (rule := listed.entry.rule)
            and key_of(rule.id) == visit.field("rule")
        ):
            remove_rule(home, rule.id, person)
            return go_to("/rules")
    raise HTTPException(404, "you have no such rule")
