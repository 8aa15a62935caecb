"""Fetches one object's relationships, from a URL or from the application's own function."""

import os
import re
import time
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from itertools import islice
from typing import Any
from urllib.parse import quote, urlsplit

from sayso.base.errors import InputError
from sayso.base.reading import parse_json
from sayso.policy.company_data import Lookup
from sayso.relations.entries import relationship_of
from sayso.relations.relationship import Relationship

MOST_BYTES = 256_000
MOST_ROWS = 1000

Function = Callable[[str], Iterable[Mapping[str, Any]] | None]
"""Takes an id, and returns its relationships, or None if there is no such object."""


def fetch(object: str, lookup: Lookup, function: Function | None) -> list[Relationship] | None:
    """None if the object is not known. An InputError says what went wrong."""
    id = object.partition(":")[2]
    try:
        answer = function(id) if function else _get(lookup, id)
        if answer is None:
            return None
        if isinstance(answer, Mapping | str) or not isinstance(answer, Iterable):
            raise InputError("its answer is not a list")
        entries = list(islice(answer, MOST_ROWS + 1))
    except InputError:
        raise
    except Exception as error:
        # Only its kind, since the text of an application's error may hold anything.
        reason = error.strerror if isinstance(error, OSError) else None
        raise InputError(reason or f"it raised {type(error).__name__}") from None
    if len(entries) > MOST_ROWS:
        raise InputError(f"its answer has more than {MOST_ROWS:,} relationships")
    if not all(isinstance(entry, Mapping) for entry in entries):
        raise InputError('an entry is not like {"user": "customer:7", "relation": "customer"}')
    rows = [relationship_of({"object": object, **entry}) for entry in entries]
    if any(row.object != object for row in rows):
        raise InputError("its answer is about another object")
    return rows


def _get(lookup: Lookup, id: str) -> Any:
    """It uses no proxy, and follows no redirect."""
    import http.client

    if lookup.url is None:
        raise InputError("the policy gives no `url`, and this process was given no function")
    if id in (".", ".."):  # escaping does not keep these from moving up the path
        return None
    deadline, url = time.monotonic() + lookup.timeout, urlsplit(lookup.url)
    path = f"{url.path or '/'}{'?' * bool(url.query)}{url.query}"
    connection = (
        http.client.HTTPSConnection(url.netloc, timeout=lookup.timeout, context=_tls())
        if url.scheme == "https"
        else http.client.HTTPConnection(url.netloc, timeout=lookup.timeout)
    )
    try:
        connection.request("GET", path.replace("{id}", quote(id, safe="")), None, _headers(lookup))
        with connection.getresponse() as response:
            if response.status == 404:
                return None
            if response.status != 200:
                redirect = ", and a redirect is not followed" * (300 <= response.status < 400)
                raise InputError(f"{url.netloc} answered {response.status}{redirect}")
            body = b""
            while time.monotonic() < deadline and (piece := response.read1(65536)):
                if len(body := body + piece) > MOST_BYTES:
                    raise InputError(f"its answer is larger than {MOST_BYTES:,} bytes")
    finally:
        connection.close()
    if type(answer := parse_json(body)) is not list:
        raise InputError("its answer is not a list")
    return answer


def _headers(lookup: Lookup) -> dict[str, str]:
    if lookup.token is None:
        return {"Accept": "application/json"}
    if not re.fullmatch(r"[!-~]+", token := os.environ.get(lookup.token, "").strip()):
        raise InputError(f"the variable {lookup.token} holds no token")
    return {"Accept": "application/json", "Authorization": f"Bearer {token}"}


@cache
def _tls() -> Any:
    import ssl

    return ssl.create_default_context()
