"""The pages for people. Only a session cookie opens them: never a run token or a key."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from sayso.server.web import audit, grants, inbox, live, provider, record, report, rules, sign_in
from sayso.server.web.oversight import access, keys, policies, projects, runs
from sayso.server.web.site import Site
from sayso.server.web.visit import Handler, endpoint

if TYPE_CHECKING:
    from sayso.server.service import Service

Table = tuple[tuple[str, str, Handler], ...]

FOR_ANYBODY: Table = (
    ("GET", "/sign-in", sign_in.page),
    ("POST", "/sign-in/challenge", sign_in.challenge),
    ("POST", "/sign-in", sign_in.with_passkey),
    ("GET", "/sign-in/provider", provider.leave),
    ("GET", "/sign-in/callback", provider.come_back),
    ("GET", "/enrol", sign_in.enrol_page),
    ("POST", "/enrol/holder", sign_in.link_holder),
    ("POST", "/enrol/challenge", sign_in.enrol_challenge),
    ("POST", "/enrol", sign_in.enrol),
)
FOR_THE_SIGNED_IN: Table = (
    ("GET", "/", inbox.page),
    ("GET", "/events", live.events),
    ("GET", "/signed-in", live.signed_in),
    ("POST", "/requests/deny", inbox.deny_many),
    ("GET", "/requests/{id}", inbox.request_page),
    ("POST", "/requests/{id}/phrase", inbox.phrase),
    ("POST", "/requests/{id}/challenge", inbox.challenge),
    ("POST", "/requests/{id}/answer", inbox.answer),
    ("POST", "/requests/{id}/map", inbox.map_unknown),
    ("POST", "/requests/{id}/reopen", report.reopen),
    ("GET", "/report", report.page),
    ("GET", "/rules", rules.page),
    ("POST", "/rules/remove", rules.remove),
    ("POST", "/rules/undo", rules.undo),
    ("GET", "/grants", grants.page),
    ("POST", "/grants", grants.make),
    ("POST", "/grants/revoke", grants.revoke),
    ("GET", "/audit", audit.page),
    ("GET", "/audit/{project}/{id}", record.page),
    ("GET", "/projects", projects.index),
    ("GET", "/projects/{project}", projects.record),
    ("POST", "/projects/{project}/verify", projects.verify),
    ("POST", "/projects/{project}/export", projects.export),
    ("GET", "/projects/{project}/access", access.page),
    ("GET", "/projects/{project}/runs", runs.page),
    ("POST", "/projects/{project}/runs/end", runs.end),
    ("POST", "/projects/{project}/stop", runs.stop),
    ("POST", "/projects/{project}/resume", runs.resume),
    ("GET", "/projects/{project}/keys", keys.page),
    ("POST", "/projects/{project}/keys", keys.make),
    ("POST", "/projects/{project}/keys/rotate", keys.rotate),
    ("POST", "/projects/{project}/keys/revoke", keys.revoke),
    ("GET", "/projects/{project}/policy", policies.page),
    ("POST", "/projects/{project}/policy/rollback", policies.roll_back),
    ("GET", "/projects/{project}/rules", rules.project_page),
    ("POST", "/projects/{project}/rules/remove", rules.remove_from_project),
    ("GET", "/projects/{project}/grants", grants.project_page),
    ("POST", "/projects/{project}/grants/revoke", grants.revoke_in_project),
    ("GET", "/account", sign_in.account),
    ("POST", "/account/name-passkey", sign_in.name_passkey),
    ("POST", "/account/remove-passkey", sign_in.remove_passkey),
    ("POST", "/sign-out", sign_in.sign_out),
)
_WAIT_ON_THE_PROVIDER = (provider.leave, provider.come_back)


def routes(service: Service) -> list[BaseRoute]:
    site = Site(service)
    site.sign_ins.publish_address()
    pages = [
        Route(
            path,
            endpoint(
                site, handler, public=table is FOR_ANYBODY, aside=handler in _WAIT_ON_THE_PROVIDER
            ),
            methods=[method],
        )
        for table in (FOR_ANYBODY, FOR_THE_SIGNED_IN)
        for method, path, handler in table
    ]
    return [*pages, Mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))]
