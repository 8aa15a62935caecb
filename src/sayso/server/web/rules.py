"""Remembered rules: a person's own, and all of a project's for its administrators."""

from typing import Any
from urllib.parse import urlencode

from starlette.responses import Response

from sayso.gate.admin.actors import NotFoundError
from sayso.gate.admin.rule_checks import problems_in
from sayso.gate.admin.rule_undo import UNDO_LIFETIME, removal_of, remove_for_now, undo_removal
from sayso.gate.admin.rules import ListedRule, listed_rules, project_rules
from sayso.server.web.oversight.projects import chosen_project, project_page_of
from sayso.server.web.site import key_of
from sayso.server.web.visit import Visit, go_to

MOST_SHOWN = 300


def page(visit: Visit) -> Response:
    return visit.page("rules.html", **_shown(visit, listed_rules(visit.site.home, visit.person)))


def project_page(visit: Visit) -> Response:
    project = chosen_project(visit)
    shown = _shown(visit, project_rules(project, visit.person))
    return project_page_of(visit, project, "rules.html", **shown)


def remove(visit: Visit) -> Response:
    return _remove(visit, listed_rules(visit.site.home, visit.person))


def remove_from_project(visit: Visit) -> Response:
    return _remove(visit, project_rules(chosen_project(visit), visit.person))


def undo(visit: Visit) -> Response:
    undo_removal(visit.site.home, visit.cookie("removed"), visit.person)
    return go_to("/rules")


def _remove(visit: Visit, listed: list[ListedRule]) -> Response:
    for rule in (each.entry.rule for each in listed if each.removable):
        if rule and key_of(rule.id) == visit.field("rule"):
            secret = remove_for_now(visit.site.home, rule.id, visit.person)
            query = urlencode({"removed": 1, "q": visit.field("q")})
            reply = go_to(f"{visit.request.url.path.removesuffix('/remove')}?{query}")
            visit.set_cookie(reply, "removed", secret, UNDO_LIFETIME)
            return reply
    raise NotFoundError("you have no such rule")


def _shown(visit: Visit, listed: list[ListedRule]) -> dict[str, Any]:
    """Newest first, by project. Those for all projects go under an empty name."""
    home, sought = visit.site.home, visit.field("q")
    found = [each for each in reversed(listed) if sought.casefold() in _text_of(each).casefold()]
    by_project: dict[str, list[ListedRule]] = {}
    for each in found[:MOST_SHOWN]:
        assert each.entry.rule
        by_project.setdefault(each.entry.rule.project, []).append(each)
    groups: dict[str, list[tuple[ListedRule, str | None]]] = {}
    for name, theirs in by_project.items():
        problems = problems_in(home, name, [each.entry for each in theirs])
        for each, problem in zip(theirs, problems, strict=True):
            groups.setdefault("" if each.entry.all_projects else name, []).append((each, problem))
    removal = visit.field("removed") and removal_of(home, visit.cookie("removed"), visit.person)
    return {
        "groups": dict(sorted(groups.items())),
        "total": len(listed),
        "left_out": len(found[MOST_SHOWN:]),
        "sought": sought,
        "removal": removal,
    }


def _text_of(listed: ListedRule) -> str:
    rule = listed.entry.rule
    assert rule
    return f"{rule.operation} {rule.match}\n{rule.project}\n{rule.user or ''}\n{rule.agent or ''}"
