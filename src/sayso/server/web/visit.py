"""One request from a browser: who sent it, and from where."""

from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import parse_qsl, quote

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response

from sayso.approval.requests import Person
from sayso.base.errors import EvaluationError, InputError, RefusedError, StoreError
from sayso.base.warn import warn
from sayso.gate.admin.actors import NotFoundError
from sayso.server.web.rendering import render, sentence
from sayso.server.web.site import Site

MOST_FIELDS = 100


class Visit:
    def __init__(self, site: Site, request: Request) -> None:
        self.site = site
        self.request = request
        self.fields = QueryParams()
        """The form of a post, or else the query."""
        self.signed_in: Person | None = None

    @property
    def person(self) -> Person:
        assert self.signed_in is not None
        return self.signed_in

    def field(self, name: str) -> str:
        return self.fields.get(name, "").strip()

    def cookie(self, purpose: str) -> str:
        return self.request.cookies.get(self.site.cookie_name(purpose), "")

    def set_cookie(self, reply: Response, purpose: str, value: str, lifetime: float) -> None:
        name, secure = self.site.cookie_name(purpose), self.site.secure
        reply.set_cookie(name, value, int(lifetime), secure=secure, httponly=True, samesite="lax")

    def session_holder(self) -> Person | None:
        return self.site.sign_ins.holder(self.cookie("session"))

    def wants(self, form: str) -> bool:
        """Our script asks for `card` or `json` in place of a whole page."""
        return self.request.headers.get("sayso-wants") == form

    def page(self, template: str, status: int = 200, **values: Any) -> Response:
        shared = {"person": self.signed_in, "now": self.site.now(), "path": self.request.url.path}
        # Not for a problem, which may be that the store cannot be reached.
        has_menu = self.signed_in and not self.wants("card") and template != "problem.html"
        oversees = bool(has_menu and self.site.overseen_by(self.person))
        return HTMLResponse(render(template, shared | {"oversees": oversees} | values), status)

    def problem(self, status: int, text: str) -> Response:
        if self.wants("json") or self.wants("card"):
            return JSONResponse({"error": sentence(text)}, status)
        return self.page("problem.html", status, problem=text, code=status)


Handler = Callable[[Visit], Response]


def go_to(address: str) -> Response:
    return RedirectResponse(address, 303)


def endpoint(
    site: Site, handler: Handler, *, public: bool, aside: bool
) -> Callable[[Request], Awaitable[Response]]:
    """A page that is set `aside` runs on the provider's threads, so it uses up no others."""
    run: Callable[..., Awaitable[Response]]
    run = site.provider.aside if aside and site.provider else run_in_threadpool

    async def respond(request: Request) -> Response:
        body = await request.body() if request.method == "POST" else None
        return await run(_respond, Visit(site, request), body, handler, public)

    return respond


def _respond(visit: Visit, body: bytes | None, handler: Handler, public: bool) -> Response:
    try:
        return _admitted(visit, body, public) or handler(visit)
    except HTTPException as error:
        reply = visit.problem(error.status_code, error.detail)
        reply.headers.update(error.headers or {})
        return reply
    except NotFoundError as error:
        return visit.problem(404, str(error))
    except InputError as error:
        return visit.problem(400, str(error))
    except (RefusedError, EvaluationError) as error:
        return visit.problem(403, str(error))
    except StoreError as error:
        warn(str(error))
        return visit.problem(503, "the store or the sign-in provider cannot be reached; try again")


def _admitted(visit: Visit, body: bytes | None, public: bool) -> Response | None:
    """Fills in the visit, or gives the reply that sends the browser elsewhere first."""
    site, request = visit.site, visit.request
    query = request.scope["query_string"]
    address = quote(request.scope["path"]) + f"?{query.decode('latin-1')}" * bool(query)
    if body is None and site.host == "localhost" and request.url.hostname in ("127.0.0.1", "::1"):
        return go_to(site.origin + address)  # a passkey belongs to a name, never to an address
    # The API takes a post with no Origin. With a cookie, it must be shown to be our own.
    if body is not None and request.headers.get("origin") != site.origin:
        raise HTTPException(403, f"this was not sent from a page of {site.origin}")
    visit.signed_in = visit.session_holder()
    if not (public or visit.signed_in):
        if body is None and "text/html" in request.headers.get("accept", ""):
            return go_to(f"/sign-in?next={quote(address, safe='')}")
        raise HTTPException(401, "sign in first; no token or key opens this")
    visit.fields = _fields(query if body is None else body)
    if any("\0" in text for text in [*request.path_params.values(), *visit.fields.values()]):
        raise InputError("an address or a form must be plain text")
    return None


def _fields(encoded: bytes) -> QueryParams:
    try:
        return QueryParams(parse_qsl(encoded.decode(), errors="strict", max_num_fields=MOST_FIELDS))
    except ValueError:
        raise InputError(f"a form must be UTF-8, with at most {MOST_FIELDS} fields") from None
