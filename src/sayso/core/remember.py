"""Which rule covers a part, and which rule "always" would save for it."""

from collections.abc import Iterator
from typing import Any

import msgspec

from sayso.base.secrets import holds_secret, is_secret_entry
from sayso.base.terms import Risk
from sayso.core.case import Case
from sayso.core.decision import Proposal
from sayso.core.parts import Part
from sayso.core.rule_reach import narrowed_forms, narrowed_proposal, rule_reaches
from sayso.core.rules import Rule
from sayso.policy.patterns import Reach

MAX_MATCH_LENGTH = 2000


def may_be_rule(case: Case, part: Part) -> bool:
    """P5. It hides the choice, refuses the save and ignores a hand-written entry."""
    return (
        part.risk not in (Risk.DESTRUCTIVE, Risk.UNKNOWN)
        and not (part.exceptions or part.unruled)
        and case.operation.remember != "never"
        and not case.operation.approvers
    )


def covering_rules(case: Case, part: Part) -> list[Rule]:
    """Empty unless rules cover all of the part."""
    if not may_be_rule(case, part):
        return []
    index, run, now = case.facts.rules(), case.run, case.facts.now

    def first(rules: Iterator[Rule] | list[Rule]) -> list[Rule]:
        return next(([rule] for rule in rules if rule.applies(run, now)), [])

    if part.file:
        own = [] if _is_tree(part) else first(index.exact(part.operation, part.file.path))
        owner = _answering_command(part)
        return own or (covering_rules(case, owner) if owner else [])
    if part.command:
        forms = (*part.command.forms, *narrowed_forms(part))
        fitting = (rule for form in forms for rule in index.for_command(part.operation, form))
        return first(rule for rule in fitting if rule_reaches(rule.match, part))
    if part.sends_secret:
        return []
    found = [first(index.exact(part.operation, match)) for match in _matches(case, part)]
    return [rule for rules in found for rule in rules] if all(found) else []


def proposals(case: Case, asking: list[Part]) -> list[Proposal]:
    """Empty unless every part that needs asking can be remembered."""
    asked = {id(part) for part in asking}
    found = [_proposed(case, part, asked) for part in asking]
    if not all(found):
        return []
    unique = list(dict.fromkeys(proposal for each in found for proposal in each))
    fit = all(len(p.match) <= MAX_MATCH_LENGTH and not holds_secret(p.match) for p in unique)
    return unique if fit else []


def _proposed(case: Case, part: Part, asked: set[int]) -> list[Proposal]:
    if not may_be_rule(case, part):
        return []
    if part.file:
        owner = _answering_command(part)
        if owner and (id(owner) in asked or _is_tree(part) or _makes_folders(owner)):
            return _proposed(case, owner, asked)
        return [] if _is_tree(part) else [Proposal(part.operation, part.file.path)]
    if part.command:
        match = narrowed_proposal(part)
        return [Proposal(part.operation, match)] if match and not holds_secret(part.text) else []
    if part.sends_secret or _keeps_secrets(case):
        return []
    return [Proposal(part.operation, match) for match in _matches(case, part)]


def _makes_folders(part: Part) -> bool:
    """A folder is made once, so a rule for its path would never be used again."""
    command = part.command
    return command is not None and command.programs == ("mkdir",) and bool(command.proposal)


def _is_tree(part: Part) -> bool:
    """A file rule is for one file, never for what lies below a folder."""
    return part.file is not None and part.file.use.tree


def _answering_command(part: Part) -> Part | None:
    """A command's rule covers its ordinary operands, not its redirects or sensitive paths."""
    file = part.file
    return part.owner if file and not file.use.redirect and not file.concerns else None


def _matches(case: Case, part: Part) -> list[str]:
    operation = case.operation
    if operation.url:
        return part.targets
    if operation.remember == "arguments":
        return [msgspec.json.encode(case.args, order="sorted").decode()]
    # Several targets are one rule, or "from A to B" would also cover "from B to A".
    several = len(part.targets) > 1
    return [msgspec.json.encode(part.targets).decode()] if several else part.targets or ["*"]


def _keeps_secrets(case: Case) -> bool:
    """Whether its rule would spell out what the record must not."""
    operation, args = case.operation, case.args or {}
    if operation.url or operation.remember == "targets":
        sources = [operation.url] if operation.url else operation.target_paths
        args = {source.argument: args.get(source.argument) for source in sources}
    return Reach(path.steps for path in operation.redact).touches(args) or _has_secret_name(args)


def _has_secret_name(value: Any) -> bool:
    if type(value) is dict:
        return any(
            is_secret_entry(value, key) or _has_secret_name(item) for key, item in value.items()
        )
    return type(value) is list and any(map(_has_secret_name, value))
