"""What the record holds for a decision."""

from typing import Any

import msgspec
from msgspec.structs import replace

from sayso.audit.redaction import Redactor
from sayso.audit.traces import is_traceparent
from sayso.base.terms import Reason
from sayso.base.text import shortened
from sayso.core.case import Case
from sayso.core.decision import Question
from sayso.policy.patterns import Reach

# These hold only the policy's own words and relationship rows, whatever the arguments are.
_STEPS_WITHOUT_ARGUMENTS = {"operation", "input", "permission", "delegation", "conditions", "mode"}
# In their stored order, and with those that the chain fills in, so that none moves or is copied.
_DECISION_FIELDS = """agent approval args args_complete checks event exceptions id operation policy
    prev project reason rememberable risk run seq summary targets tier tool ts user v verdict"""
_BLANK_DECISION: dict[str, Any] = dict.fromkeys(_DECISION_FIELDS.split())


def redactor_for(case: Case, key: bytes) -> Redactor:
    operation = case.operation
    if not (operation.redact or operation.files):
        return Redactor(key, case.subjects)
    named = [path.steps for path in operation.redact]
    # Whatever is written to a secret file is a secret, whatever it looks like. And in arguments
    # that do not fit, what `redact` names may be in any other place.
    secret_file = operation.files and any(part.file and part.file.secret for part in case.parts)
    if secret_file or (named and case.decision.reason is Reason.INVALID_ARGUMENTS):
        sources = [each.source for each in operation.files] or operation.target_paths
        shown = {source.argument for source in sources}
        named += [(name,) for name in case.args or () if name not in shown]
    return Redactor(key, case.subjects, Reach(named)) if named else Redactor(key, case.subjects)


def shown_questions(case: Case, redactor: Redactor) -> list[Question]:
    """Only their free text is masked: a kind, a tier and a risk are the gate's own words."""
    return [
        replace(
            each,
            text=redactor.text(each.text),
            why=tuple(map(redactor.text, each.why)),
            destinations=tuple(map(redactor.text, each.destinations)),
            unmapped=redactor.text(each.unmapped),
            exceptions=tuple(
                replace(raised, target=raised.target and redactor.text(raised.target))
                for raised in each.exceptions
            ),
        )
        for each in case.decision.questions
    ]


def decision_fields(case: Case, redactor: Redactor) -> dict[str, Any]:
    decision, run, call = case.decision, case.run, case.call
    args = redactor.arguments(case.args)
    fields = _BLANK_DECISION.copy()
    fields["user"] = run.user
    fields["agent"] = run.agent
    fields["run"] = run.id
    fields["tool"] = call.tool
    fields["args"] = args
    fields["args_complete"] = redactor.complete and case.args is not None
    fields["operation"] = decision.operation
    fields["verdict"] = decision.verdict
    fields["reason"] = decision.reason
    fields["approval"] = decision.approval
    fields["summary"] = decision.summary
    fields["targets"] = decision.targets
    fields["risk"] = decision.risk
    fields["tier"] = decision.tier
    fields["exceptions"] = decision.exceptions
    fields["rememberable"] = decision.rememberable
    fields["checks"] = decision.checks
    fields["policy"] = case.policy.digest
    if call.tool not in case.policy.tools:  # or it is the policy's own word
        fields["tool"] = redactor.text(shortened(call.tool, 2000))
    if not redactor.complete or case.args is None or case.folder:
        fields["summary"] = redactor.text(decision.summary)
        fields["targets"] = redactor.evidence(decision.targets)
        fields["checks"] = [_cleaned(check, redactor) for check in decision.checks]
    if decision.questions:
        fields["questions"] = msgspec.to_builtins(shown_questions(case, redactor))
        fields["remember"] = redactor.evidence(msgspec.to_builtins(decision.remember))
    if decision.destinations:
        fields["destinations"] = redactor.evidence(decision.destinations)
    if decision.sandbox:
        fields["sandbox"] = decision.sandbox
    if call.traceparent and is_traceparent(call.traceparent):
        fields["traceparent"] = call.traceparent
    if call.sandbox:
        fields["caller_confines"] = True
    if call.definition and case.policy.pins is not None:
        fields["definition"] = call.definition
    if run.ancestors and run.holder != run.agent:
        fields["holder"] = run.holder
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
    # A limit's evidence must not be copied: its figures are brought up to date under the lock.
    if (check["ok"] and check["step"] in _STEPS_WITHOUT_ARGUMENTS) or check["step"] == "limit":
        return check
    return redactor.evidence(check) | {"step": check["step"]}
