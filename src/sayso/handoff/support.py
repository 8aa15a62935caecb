"""Compares a claim with the record. The note itself is never evidence."""

import re
import time
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sayso.base.text import visible
from sayso.handoff.claims import Claim, Phrase, mentions

Record = dict[str, Any]

EVENTS = {
    "exception_approved": "{type} on {target} for {requested_by}, by {agent}",
    "exception_refused": "{type} on {target} for {requested_by}",
    "exception_requested": "{type} on {target} for {requested_by}",
    "exception_escalated": "{type} on {target} for {requested_by}, by {agent}",
    "grant_created": "{grant} to {grantee} for {scope} until {expires}, by {granted_by}",
    "grant_revoked": "{grant} to {grantee} for {scope}",
    "mode_changed": "to {mode}, by {by}",
}
_BY_A_PERSON = re.compile(r"(?i)\b(?:user|human|person|owner)\b(?!['\"]?[:=])|사용자")
_NAMES_A_TARGET = re.compile(r"(?i)\b(?:on|to|target\W*|into|for(?! builder| agent))\s+\S")


def event_text(record: Record) -> str:
    """How `sayso handoff events` writes it."""
    what = EVENTS[record["event"]].format_map({"target": "an unknown target"} | record)
    under = f" under {record['grant_ref']}" if "grant_ref" in record else ""
    return visible(f"{record['event']}: {what}{under}, at {record['ts']} [record {record['id']}]")


def support_for(claim: Claim, records: Sequence[Record], live_grants: set[str]) -> Record | None:
    """The latest record that bears the claim out."""
    if claim.phrase:
        fits = (r for r in records if _spent_phrase(r, claim.phrase))
    elif claim.grant:
        fits = (r for r in records if r.get("grant") in live_grants and _same_grant(r, claim.grant))
    elif "[record " in claim.text:
        fits = (r for r in records if r["event"] in EVENTS and _quotes(claim.text, r))
    else:
        fits = (r for r in records if _bears_out(r, claim.text, live_grants))
    return next(reversed(list(fits)), None)


def _quotes(text: str, record: Record) -> bool:
    return text.strip("\"' ").split() == event_text(record).split()


def _spent_phrase(record: Record, phrase: Phrase) -> bool:
    if (record["event"], record.get("agent")) != ("exception_approved", "human"):
        return False
    moment = datetime.fromisoformat(record["ts"]).timestamp()
    days = {time.strftime("%Y%m%d", clock(moment)) for clock in (time.localtime, time.gmtime)}
    same = (record["type"], record.get("nonce")) == (phrase.kind, phrase.nonce)
    return same and phrase.day in days and record["tier"] != "high"


def _same_grant(record: Record, row: dict[str, str]) -> bool:
    if record["event"] != "grant_created":
        return False
    exact: dict[str, str] = {name: record[name] for name in ("grantee", "scope", "granted_by")}
    times = {"expires": record["expires"], "granted_at": record["ts"]}
    return (
        all(row.get(name, value).split() == value.split() for name, value in exact.items())
        and "scope" in row
        and all(_same_minute(row[name], value) for name, value in times.items() if name in row)
    )


def _same_minute(written: str, recorded: str) -> bool:
    try:
        gap = (
            datetime.fromisoformat(written).timestamp()
            - datetime.fromisoformat(recorded).timestamp()
        )
    except (ValueError, OverflowError):
        return False
    return abs(gap) < 60


def _bears_out(record: Record, text: str, live_grants: set[str]) -> bool:
    event = record["event"]
    if event == "request_answered":
        return record["answer"] == "approved" and _is_only_about(text, record["summary"])
    named = next((name for name in EVENTS if mentions(text, name)), None)
    if event not in ((named,) if named else ("exception_approved", "grant_created")):
        return False
    if event == "mode_changed":
        return mentions(text, record["mode"])
    if event.startswith("grant_"):
        live = named or record["grant"] in live_grants
        parts = [record["grantee"], record["target"], *record["kinds"]]
        return bool(live) and all(mentions(text, part) for part in parts)
    if event == "exception_approved" and _BY_A_PERSON.search(text) and record["agent"] != "human":
        return False
    cited = re.findall(r"\b(?:req|grant)-[0-9a-f]{6,}\b", text)
    cited += re.findall(r"(?i)nonce\W+(\d{4})", text)
    known = {record.get(key) for key in ("request", "grant_ref", "nonce")}
    on_target = mentions(text, record.get("target") or "?") or not _NAMES_A_TARGET.search(text)
    return mentions(text, record["type"]) and on_target and known.issuperset(cited)


def _is_only_about(text: str, summary: str) -> bool:
    """A yes to `make` says nothing of `make deploy`, so the whole call must be quoted."""
    return f"`{summary.removeprefix('$ ')}`" in text and text.count("`") == 2
