"""`lookups`: the types whose relationships are fetched when a call needs them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from msgspec import Struct

from sayso.base.clock import seconds
from sayso.base.errors import InputError
from sayso.base.spelling import choices
from sayso.relations.model import Model

if TYPE_CHECKING:
    from sayso.policy.context import Context

LONGEST_TIMEOUT = 10.0
_EXAMPLE = 'write it like "https://tickets.example.com/relations/{id}"'


class LookupSpec(Struct, forbid_unknown_fields=True):
    """Where one object's relationships are fetched, and how long an answer is kept."""

    url: str | None = None
    keep: str | None = None
    timeout: str | None = None
    token: str | None = None


class Lookup(Struct, frozen=True):
    url: str | None = None
    """None if only the application's own function can answer."""
    keep: float = 0.0
    timeout: float = 3.0
    token: str | None = None
    """The name of the variable that holds the bearer token."""


def compile_lookups(context: Context) -> dict[str, Lookup]:
    return {type: _lookup(context, type, spec) for type, spec in context.spec.lookups.items()}


def check_has_relations(model: Model, type: str) -> None:
    if not model.has_type(type):
        fix = choices(type, model.types, "define it under `model`")
        raise InputError(f"the model has no type `{type}` to look up", fix)
    if not any(model.takes[type].values()):
        raise InputError(f"the type `{type}` has no relation that a lookup could give")


def check_not_looked_up(context: Context, types: Iterable[str], who: str) -> None:
    """Who may answer or manage is settled under the write lock, where nothing is fetched."""
    reached = [*types] if context.spec.lookups else []
    for type in reached:
        if type in context.spec.lookups:
            fix = f"name a role, or a relation that does not depend on `{type}`"
            raise InputError(f"{who} cannot depend on the lookup of `{type}`", fix)
        taken = (each.form for some in context.model.takes[type].values() for each in some)
        reached += {re.split("[:#]", form)[0] for form in taken}.difference(reached)


def _lookup(context: Context, type: str, spec: LookupSpec) -> Lookup:
    here, usual = ("lookups", type), Lookup()
    with context.at(*here):
        check_has_relations(context.model, type)
    with context.at(*here, "url"):
        if spec.url is not None:
            _check_url(spec.url)
    with context.at(*here, "keep"):
        keep = usual.keep if spec.keep in (None, "0s") else seconds(spec.keep or "")
    with context.at(*here, "timeout"):
        timeout = usual.timeout if spec.timeout is None else seconds(spec.timeout)
        if timeout > LONGEST_TIMEOUT:
            raise InputError(f"a lookup's `timeout` is at most {LONGEST_TIMEOUT:g}s")
    with context.at(*here, "token"):
        # Or whoever writes a policy could have any of the server's secrets sent to them.
        if spec.token is not None and not re.fullmatch(r"SAYSO_LOOKUP_[A-Z0-9_]+", spec.token):
            fix = "write a name such as SAYSO_LOOKUP_TICKETS, and put the token in that variable"
            raise InputError("`token` names a variable that starts with SAYSO_LOOKUP_", fix)
    return Lookup(spec.url, keep, timeout, spec.token)


def _check_url(text: str) -> None:
    try:
        url = urlsplit(text)
        usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        usable = False
    if not usable or not re.fullmatch(r"[!-~]+", text) or "#" in text:
        raise InputError("a lookup's `url` is not a web address in ASCII", _EXAMPLE)
    if url.username is not None:
        raise InputError("a lookup's `url` cannot hold a password", "use `token`")
    if "{" in url.netloc or "{id}" not in text or re.search("[{}]", text.replace("{id}", "")):
        raise InputError(
            "a lookup's `url` takes `{id}` in its path or query, and no other", _EXAMPLE
        )
