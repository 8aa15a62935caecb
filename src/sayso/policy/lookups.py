"""`lookups`: the types whose relationships are fetched when a call needs them."""

import re
from urllib.parse import urlsplit

from sayso.base.clock import seconds
from sayso.base.errors import InputError
from sayso.base.spelling import choices
from sayso.policy.company_data import Lookup, LookupSpec
from sayso.policy.context import Context
from sayso.relations.model import Model

LONGEST_TIMEOUT = 10.0
_EXAMPLE = 'write it like "https://tickets.example.com/relations/{id}"'


def compile_lookups(context: Context) -> dict[str, Lookup]:
    return {type: _lookup(context, type, spec) for type, spec in context.spec.lookups.items()}


def check_has_relations(model: Model, type: str) -> None:
    if not model.has_type(type):
        fix = choices(type, model.types, "define it under `model`")
        raise InputError(f"the model has no type `{type}` to look up", fix)
    if not any(model.takes[type].values()):
        raise InputError(f"the type `{type}` has no relation that a lookup could give")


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
