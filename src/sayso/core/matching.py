"""The matcher that `deny` entries and exceptions share."""

from posixpath import normpath

from sayso.base.addresses import UNTOLD
from sayso.base.terms import Access
from sayso.core.case import Case
from sayso.core.files import pattern_start
from sayso.core.parts import File, Part
from sayso.policy.compiled import Matcher
from sayso.policy.patterns import PathPattern, folded, within


def matched_targets(matcher: Matcher, case: Case, part: Part) -> list[str | None]:
    """The targets on which the part fits every key that the matcher has."""
    if matcher.operations and not _operation_fits(matcher, case, part):
        return []
    if matcher.paths:
        if not (part.file and any(_reaches(case, part.file, each) for each in matcher.paths)):
            return []
    elif matcher.commands and part.file:
        return []  # its command's own part answers for it
    if matcher.commands and not (
        part.command and any(pattern.matches(part.command) for pattern in matcher.commands)
    ):
        return []

    targets: list[str | None] = [*part.targets] or [part.operation]
    if matcher.destinations:
        # With `paths`, it is about a file that a command takes to that destination.
        going = (part.owner or case.parts[0]) if part.file and matcher.paths else part
        names = [
            each.name
            for each in going.destinations
            if any(pattern.matches(each.name, each.word) for pattern in matcher.destinations)
        ]
        if not names:
            return []
        targets = [None if name == UNTOLD else name for name in names]
    if matcher.effects:
        tags = part.tags + (part.owner.tags if part.owner and matcher.paths else ())
        targets = [
            _target_of(t.effect, t.target, part) for t in tags if t.effect in matcher.effects
        ]
    elif matcher.conditions and case.operation.targets and part.file:
        # A condition on an operation's target must see it, even when files give the risk.
        targets += [name for name in case.decision.targets if not name.startswith("/")]
    return [
        target
        for target in dict.fromkeys(targets)
        if any(
            all(case.holds(condition, target or "", agent) for condition in matcher.conditions)
            for agent in case.run.agents
        )
    ]


def _operation_fits(matcher: Matcher, case: Case, part: Part) -> bool:
    """A file that a shell command writes is a `filesystem.write` too."""
    assert matcher.operations
    names = (case.operation.name, part.operation, case.call.tool)
    return any(name in matcher.operations for name in names)


def _target_of(effect: str, target: str | None, part: Part) -> str | None:
    """An effect on a branch that cannot be told has no target, so nothing lasting covers it."""
    return target if target or "branch" in effect else part.text


def _reaches(case: Case, file: File, pattern: PathPattern) -> bool:
    start = pattern_start(case, pattern, file.root)
    names = {file.path, file.written_as, normpath(file.use.path)}
    if any(pattern.covers(name, start, any_case=True) for name in names):
        return True
    # `grep -r .` and `rm -r .` reach a named folder without naming it.
    return (
        file.use.tree
        and file.use.access is not Access.LIST
        and pattern.anchored
        and start != (file.root or case.run.root)
        and within(folded(start), folded(file.path))
        and case.facts.machine.exists(start)
    )
