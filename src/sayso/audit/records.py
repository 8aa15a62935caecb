"""What the record holds for a decision."""

from typing import Any

import msgspec

from sayso.audit.redaction import Redactor
from sayso.base.text import shortened
from sayso.core.case import Case
from sayso.policy.patterns import ArgumentPath

# These hold only the policy's own words and relationship rows, whatever the arguments are.
_STEPS_WITHOUT_ARGUMENTS = {"operation", "input", "permission", "delegation", "conditions", "mode"}


def redactor_for(case: Case, key: bytes) -> Redactor:
    operation = case.operation
    named = list(operation.redact)
    if operation.files and any(part.file and part.file.secret for part in case.parts):
        # Whatever is written to a secret file is a secret, whatever it looks like.
        paths = {each.source.argument for each in operation.files}
        others = [name for name in case.args or () if name not in paths and name.isidentifier()]
        named += map(ArgumentPath, others)
    return Redactor(key, named)


def decision_fields(case: Case, redactor: Redactor) -> dict[str, Any]:
    decision, run, call = case.decision, case.run, case.call
    args = redactor.arguments(case.args)
    fields = {
        "user": run.user,
        "agent": run.agent,
        "run": run.id,
        "tool": redactor.text(shortened(call.tool, 2000)),
        "args": args,
        "args_complete": redactor.complete and case.args is not None,
        "operation": decision.operation,
        "verdict": decision.verdict,
        "reason": decision.reason,
        "approval": decision.approval,
        "summary": decision.summary,
        "targets": decision.targets,
        "risk": decision.risk,
        "tier": decision.tier,
        "exceptions": decision.exceptions,
        "rememberable": decision.rememberable,
        "checks": decision.checks,
        "policy": case.policy.digest,
    }
    if not redactor.complete or case.args is None or case.folder:
        fields["summary"] = redactor.text(decision.summary)
        fields["targets"] = redactor.evidence(decision.targets)
        fields["checks"] = [_cleaned(check, redactor) for check in decision.checks]
    optional = {
        "request": decision.request,
        "questions": decision.questions
        and redactor.evidence(msgspec.to_builtins(decision.questions)),
        "remember": decision.remember and redactor.evidence(msgspec.to_builtins(decision.remember)),
        "rules": [rule.id for rule in case.rules] if decision.allowed else None,
        "cwd": case.folder,
        "root": case.folder and run.root,
        "mode": call.mode,
        "host_mode": call.host_mode,
        "kind": call.kind != "tool" and call.kind,
        "absolute_paths": call.absolute_paths,
    }
    return fields | {key: value for key, value in optional.items() if value}


def _cleaned(check: dict[str, Any], redactor: Redactor) -> Any:
    if check["ok"] and check["step"] in _STEPS_WITHOUT_ARGUMENTS:
        return check
    return redactor.evidence(check) | {"step": check["step"]}
