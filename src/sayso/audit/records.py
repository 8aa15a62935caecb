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
    named = operation.redact
    if operation.files and any(part.file and part.file.secret for part in case.parts):
        # Whatever is written to a secret file is a secret, whatever it looks like.
        paths = {each.source.argument for each in operation.files}
        others = [name for name in case.args or () if name not in paths and name.isidentifier()]
        named += tuple(map(ArgumentPath, others))
    return Redactor(key, named)


def decision_fields(case: Case, redactor: Redactor) -> dict[str, Any]:
    decision, run, call = case.decision, case.run, case.call
    args = redactor.arguments(case.args)
    fields: dict[str, Any] = {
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
    if decision.questions:
        asked = {"questions": decision.questions, "remember": decision.remember}
        fields |= redactor.evidence(msgspec.to_builtins(asked))
    if decision.request:
        fields["request"] = decision.request
    if case.rules and decision.allowed:
        fields["rules"] = [rule.id for rule in case.rules]
    if run.context and not run.stored:  # a stored run keeps its own
        fields["context"] = redactor.arguments(run.context)
        fields["args_complete"] &= redactor.complete
    if case.folder:
        fields |= {"cwd": case.folder, "root": run.root}
    if call.mode or call.host_mode or call.absolute_paths or call.kind != "tool":
        how = ("mode", "host_mode", "kind", "absolute_paths")
        fields |= {name: value for name in how if (value := getattr(call, name))}
    return fields


def _cleaned(check: dict[str, Any], redactor: Redactor) -> Any:
    if check["ok"] and check["step"] in _STEPS_WITHOUT_ARGUMENTS:
        return check
    return redactor.evidence(check) | {"step": check["step"]}
