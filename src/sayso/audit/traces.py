"""W3C Trace Context, which ties a decision to the trace of the request behind it."""

import re

_TRACEPARENT = re.compile(
    r"(?!ff)[0-9a-f]{2}-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}"
)


def is_traceparent(text: str) -> bool:
    """One that is malformed is ignored, as the standard asks, and never refuses a call."""
    return _TRACEPARENT.fullmatch(text) is not None
