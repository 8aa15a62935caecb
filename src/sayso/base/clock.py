"""Durations and times, as people type them and as the record holds them."""

import re
import time
from datetime import UTC, datetime, timedelta
from datetime import time as time_of_day
from functools import cache, lru_cache

from sayso.base.errors import InputError

_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_AMOUNT = r"(\d{1,9}(?:\.\d+)?) ?(d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)"
_LONGEST = 3660 * 86400

Duration = str | int | float | timedelta


def seconds(duration: Duration) -> float:
    """The length of `90s`, `10m`, `1h30m` or `7d`. A number is already seconds."""
    if isinstance(duration, timedelta):
        total = duration.total_seconds()
    elif not isinstance(duration, str):
        total = float(duration)
    elif re.fullmatch(f"(?: *{_AMOUNT})+ *", duration.lower()):
        amounts = re.findall(_AMOUNT, duration.lower())
        total = sum(float(count) * _SECONDS[unit[0]] for count, unit in amounts)
    else:
        raise InputError(f"`{duration}` is not a duration", "write it like 90s, 10m, 2h or 7d")
    if not 0 < total <= _LONGEST:
        raise InputError(f"the duration `{duration}` must be above zero and under ten years")
    return total


def span(length: float, most_units: int = 4) -> str:
    """A length of time as `seconds` reads it: `2h`, `1h30m`."""
    left, parts = max(0, int(length)), []
    for unit, size in _SECONDS.items():
        count, left = divmod(left, size)
        if count:
            parts.append(f"{count}{unit}")
    return "".join(parts[:most_units]) or "0s"


def timestamp(moment: float) -> str:
    """UTC in RFC 3339, at a fixed width so that it sorts as text."""
    whole, millis = divmod(int(moment * 1000), 1000)
    return _whole_seconds(whole) + _fraction(millis)


@lru_cache(maxsize=1)
def _whole_seconds(moment: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(moment))


@cache
def _fraction(millis: int) -> str:
    return f".{millis:03}Z"


def local_time(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(moment))


def moment(text: str, now: float) -> float:
    """An ISO date or time, or `18:00` today. Without an offset it is local time."""
    text = text.strip()
    try:
        if clock := re.fullmatch(r"(\d\d?):(\d\d)", text):
            today = datetime.fromtimestamp(now, UTC).astimezone().date()
            wall = datetime.combine(today, time_of_day(int(clock[1]), int(clock[2])))
        else:
            wall = datetime.fromisoformat(text)
        # Converted from the wall clock, so a daylight-saving change in between is counted.
        found = wall.timestamp()
        datetime.fromtimestamp(found, UTC)  # or it could not be sent to a server
        is_unclear = wall.tzinfo is None and wall.replace(fold=1).timestamp() != found
    except (ValueError, OverflowError):
        raise InputError(
            f"`{text}` is not a time", "write it like 18:00, 2027-03-01 or 2027-03-01T18:00+09:00"
        ) from None
    if is_unclear:
        raise InputError(
            f"`{text}` is skipped or repeated by a daylight-saving change",
            "add the offset, as in 2027-03-14T02:30-05:00",
        )
    return found


def past_moment(text: str, now: float) -> float:
    """A time, or a duration counted back from now."""
    try:
        return now - seconds(text)
    except InputError:
        return moment(text, now)
