"""Puts a decision, fresh or recorded, into plain words."""

from collections.abc import Iterator, Mapping
from typing import Any

from sayso.base.terms import Approval
from sayso.base.text import shortened

_WHO_APPROVED = {
    Approval.MODE: "The mode runs it without asking.",
    Approval.RULE: "A remembered rule covers it.",
    Approval.HUMAN: "A person approved it.",
    Approval.GRANT: "A leader approved it under a person's grant.",
    Approval.HOST: "The host's own dialog approved it, which does not prove that a person did.",
}
_SUBJECT_FIELDS = (
    "type",
    "target",
    "open",
    "grantee",
    "scope",
    "mode",
    "operation",
    "match",
    "tool",
)
_OUTCOME_FIELDS = ("answer", "summary", "decision", "outcome", "error", "kept", "dropped", "added")
_TELLING_FIELDS = (
    *_SUBJECT_FIELDS,
    *_OUTCOME_FIELDS,
    "removed",
    "cause",
    "was",
    "by",
    "granted_by",
    *("version", "restores", "what", "key", "runs", "note"),
    "run",
)
_HEADLINES = {"allow": "Allowed", "ask": "Needs approval", "deny": "Refused"}


def headline(decision: Mapping[str, Any]) -> str:
    code = decision.get("approval") or decision["reason"]
    return f"{_HEADLINES[decision['verdict']]} ({code}): {decision['summary']}"


def event_line(record: Mapping[str, Any]) -> str:
    """Any record, in one line."""
    if record.get("event") == "decision":
        return shortened(headline(record), 200)
    if record.get("grant_ref"):  # `by` made the grant, and answered nothing
        record = {**record, "by": "{agent} under {by}'s {grant_ref}".format_map(record)}
    facts = (f"{key} {record[key]}" for key in _TELLING_FIELDS if record.get(key) is not None)
    return shortened(f"{record.get('event')}: {', '.join(facts)}", 200)


def explain(decision: Mapping[str, Any]) -> Iterator[tuple[bool, list[str]]]:
    """For each step taken: whether it passed, a sentence, and any lines of detail."""
    for check in decision["checks"]:
        describe = _passed if check["ok"] else _failed
        yield check["ok"], describe(check, decision)


def _passed(check: Mapping[str, Any], decision: Mapping[str, Any]) -> list[str]:
    path = list(check.get("path", ()))
    match check["step"]:
        case "operation" if check.get("unmapped"):
            return ["The tool is not in the policy, which says to ask about such tools."]
        case "operation":
            return [f"The tool is the operation {decision['operation']}."]
        case "input":
            return ["The arguments fit."]
        case "permission":
            return [
                f"The user holds {check['permission']} through the role {check['role']}.",
                *path,
            ]
        case "delegation":
            return ["The run is live, and this is within its scope."]
        case "target" if "parts" in check:
            return ["It is made of these parts:", *map(_part, check["parts"])]
        case "target" if "column" in check:
            needed = f"{check['relation']} of {check['target']}, as its column {check['column']}"
            return [f"The user is {needed} needs, because:", *path]
        case "lookup":
            return _lookup(check)
        case "limit":
            how = "goes past" if check.get("past") else "is within"
            return [f"It {how} the limit {check['limit']} ({check['allows']}).", *_used(check)]
        case "target":
            return [f"The user is {check['relation']} of {check['target']}, because:", *path]
        case "conditions":
            return [f"The condition {check['condition']} holds."]
        case "denials":
            return ["No denial matches."]
        case "machine":
            return ["The caller said this of its own file system:", *check["answers"]]
        case "mode":
            level = decision.get("sandbox")
            confined = [f"It runs in the sandbox, {level}."] if level else []
            return [f"Its risk is {check['risk']}, and the mode is {check['mode']}.", *confined]
    rules = [f"rule {rule['id']}: {rule['match']}" for rule in check.get("rules", ())]
    answer = [f"{key}: {check[key]}" for key in ("by", "request", "grant") if check.get(key)]
    return [_WHO_APPROVED[check["approval"]], *answer, *rules]


def _failed(check: Mapping[str, Any], decision: Mapping[str, Any]) -> list[str]:
    if "relation" in check:
        column = [f"column: {check['column']}"] if "column" in check else []
        return [
            f"No relationship makes the user {check['relation']} of {check['target']}.",
            *column,
        ]
    if "tier" in check:
        asked = [f"{each['text']}: {'; '.join(each['why'])}" for each in decision["questions"]]
        return [f"A person must answer, at the {check['tier']} tier.", *asked]
    detail = check["detail"]
    further = [f"{key}: {check[key]}" for key in ("part", "target", "by") if check.get(key)]
    return [f"{detail[:1].upper()}{detail[1:]}.", *further, *_used(check)]


def _used(check: Mapping[str, Any]) -> list[str]:
    if "used" not in check:
        return []
    return [f"used before this call: {check['used']:,}; this call: {check['adds']:,}"]


def _lookup(check: Mapping[str, Any]) -> list[str]:
    if not check["found"]:
        return [f"{check['object']} was looked up, and not found."]
    when = f" {check['age']:g} seconds earlier" if check.get("age") else ""
    rows = (f"{row['user']} {row['relation']} {check['object']}" for row in check.get("rows", ()))
    return [f"{check['object']} was looked up{when}.", *rows]


def _part(part: Mapping[str, Any]) -> str:
    return f"{part['part']} ({', '.join([part['risk'], *part.get('effects', ())])})"
