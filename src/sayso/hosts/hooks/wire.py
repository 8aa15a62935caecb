"""What the hook's client sends, and what it gets back."""

import json
import os
from typing import Any

from msgspec import Struct

from sayso.base.text import visible

LENGTH_DIGITS = 16
MAX_REQUEST_BYTES = 64 * 2**20


class Invocation(Struct, frozen=True):
    """One run of the installed command."""

    host: str
    seconds: float
    """The client gives up after this long."""
    parent: int
    environ: dict[str, str]
    payload: bytes


def read_invocation(request: bytes) -> Invocation:
    head, _, payload = request.partition(b"\0\0")
    host, seconds, parent, *variables = os.fsdecode(head).split("\0")
    environ = {name: value for name, _, value in (each.partition("=") for each in variables)}
    return Invocation(host, float(seconds), int(parent), environ, payload)


def printed(output: dict[str, Any], blocking: str = "") -> bytes:
    """With `blocking`, a host that cannot read the output stops the call for that reason."""
    status, text = 2 if blocking else 0, json.dumps(output) if output else ""
    return f"{status}{text}\n{visible(blocking)}\0".encode()


def blocked(cause: object) -> bytes:
    """For when there is no event to answer in its own terms."""
    return printed({}, f"Sayso could not check this, so it is refused: {cause}")


TOO_LARGE = blocked(f"the hook's input is over the limit of {MAX_REQUEST_BYTES // 2**20} MiB")
