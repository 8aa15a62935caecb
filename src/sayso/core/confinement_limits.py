"""States the policy's limits for one confined command, from the same entries that judge it."""

import posixpath
import re
from collections.abc import Iterator

from sayso.base.terms import Access, Risk
from sayso.core.case import Case
from sayso.core.confinement import Confinement, Level
from sayso.core.matching import matched_targets
from sayso.core.parts import File, Part
from sayso.core.sensitive_files import NOT_LOOKED_INTO
from sayso.core.workspace import scratch_of, workspace_of
from sayso.policy.compiled import Matcher
from sayso.policy.patterns import PathPattern, within

_CHANGES = ("filesystem.write", "filesystem.delete")


def can_be_confined(case: Case) -> bool:
    """Code that may write all of the home folder, or of /tmp, is held to nothing."""
    machine = case.facts.machine
    wide = (machine.resolve(machine.user_home()), "/tmp")
    return not any(within(folder, case.run.root) for folder in wide)


def confinement_of(case: Case, level: Level, *, runs_code: bool) -> Confinement:
    policy, machine, settings = case.policy, case.facts.machine, case.policy.sandbox
    assert settings
    workspace = tuple(workspace_of(case))
    matchers = [*_path_matchers(case)]
    hides = [(folder, m) for folder, m in matchers if _concerns(case, m, "filesystem.read")]
    freezes = [(folder, m) for folder, m in matchers if _concerns(case, m, *_CHANGES)]
    reads: dict[str, None] = {}
    writes: dict[str, None] = {}
    for part in case.parts:
        if (file := part.file) and (
            _is_folder(case, part, file) or _is_shut(case, part, file, matchers)
        ):
            names = _opened(case, part, file, workspace, runs_code=runs_code)
            (writes if file.changes else reads).update(dict.fromkeys(names))
    files = [_place(case, name, root) for name in settings.secrets for root in workspace]
    return Confinement(
        level=level,
        run=case.run.top,
        expires=_latest_end(case),
        workspace=workspace,
        home=machine.user_home(),
        state=machine.state_folder(),
        cwd=case.cwd(),
        guarded=(*map(machine.resolve, policy.files), *machine.guarded_paths(case.run.root)),
        hidden=_globs(hides),
        frozen=_globs(freezes),
        readable=_folders(case, policy.readable),
        writable=(*(_place(case, n) for n in settings.write), *_folders(case, policy.scratch)),
        scratch=tuple(scratch_of(case)),
        reads=tuple(reads),
        writes=tuple(writes),
        secrets=(*settings.secrets, *files, *(() if runs_code else _named_variables(case))),
        ports=settings.ports,
        runs_code=runs_code,
        changes=runs_code or case.decision.risk is not Risk.READ,
    )


def _latest_end(case: Case) -> float:
    """The sandbox is the top run's, and a child may expire before that does."""
    run = case.run
    agent = case.policy.agent(run.ancestors[0].agent) if run.ancestors else None
    return case.facts.now + agent.lifetime if agent else run.expires


def _path_matchers(case: Case) -> Iterator[tuple[str, Matcher]]:
    """Each with the folder that its globs start from. The kernel cannot check a `when`."""
    policy = case.policy
    found = [("", kind.matcher) for kind in policy.exceptions.values()]
    found += [("", denial.matcher) for denial in policy.denials]
    found += [(at, each.matcher) for at, other in policy.unaccepted for each in other.denials]
    for folder, m in found:
        if m and m.paths and not (m.commands or m.effects or m.destinations):
            yield folder, m


def _concerns(case: Case, matcher: Matcher, *operations: str) -> bool:
    names = (case.operation.name, case.call.tool, *operations)
    return not matcher.operations or any(name in matcher.operations for name in names)


def _globs(matchers: list[tuple[str, Matcher]]) -> tuple[str, ...]:
    texts = (
        posixpath.join(folder, each.text) if each.anchored and each.text[0] != "~" else each.text
        for folder, matcher in matchers
        for each in matcher.paths
    )
    return tuple(dict.fromkeys(texts))


def _is_folder(case: Case, part: Part, file: File) -> bool:
    """One that the command takes with all that is in it."""
    moves = part.command is not None and part.command.program == "mv"
    if not moves or not file.changes:
        return file.use.tree
    # `mv` writes both its source and its destination, and reads only the source.
    uses = part.command.files if part.command else ()
    return any(use.tree and use.path == file.use.path and use.access is Access.READ for use in uses)


def _is_shut(case: Case, part: Part, file: File, matchers: list[tuple[str, Matcher]]) -> bool:
    if file.secret or file.concerns or not file.inside:
        return True
    return any(matched_targets(matcher, case, part) for _, matcher in matchers)


def _opened(
    case: Case, part: Part, file: File, workspace: tuple[str, ...], *, runs_code: bool
) -> list[str]:
    """A file that was let through for being only listed or used is not for code to read."""
    use, program = file.use, part.command.program if part.command else ""
    if runs_code and file.secret and (use.access is Access.LIST or not file.concerns):
        return []
    if _is_folder(case, part, file) and _is_searched(file, workspace) and not file.concerns:
        # Listed programs do to a folder as they were judged to. But an archive could hold a hook.
        takes_all = use.access is Access.DELETE and not use.some
        whole = takes_all or use.access is Access.READ or program == "mv"
        if runs_code or not whole or _may_smuggle(case, part, workspace):
            return [] if file.path in workspace else [file.path]
        return [file.path + "/" * (not file.changes or file.path not in workspace)]
    folder = use.tree or program == "mkdir"
    return [path + "/" * folder for path in {file.path, file.written_as}]


def _is_searched(file: File, workspace: tuple[str, ...]) -> bool:
    below = (file.path.removeprefix(root) for root in workspace if within(file.path, root))
    return any(NOT_LOOKED_INTO.isdisjoint(path.split("/")[:-1]) for path in below)


def _may_smuggle(case: Case, part: Part, workspace: tuple[str, ...]) -> bool:
    """Whether it copies, unasked, to where a secret would not be found and hidden."""
    files = (each.file for each in case.parts if each.file and each.owner is part.owner)
    return any(
        not _is_searched(file, workspace) or posixpath.basename(file.path) in NOT_LOOKED_INTO
        for file in files
        if file.use.access is Access.WRITE and not (file.use.redirect or file.concerns)
    )


def _named_variables(case: Case) -> list[str]:
    """With no code in it, what a command does with a variable was judged."""
    assert case.operation.command
    texts = case.operation.command.values(case.args)
    return [*dict.fromkeys(name for text in texts for name in re.findall(r"\$\{?(\w+)", text))]


def _folders(case: Case, patterns: tuple[PathPattern, ...]) -> tuple[str, ...]:
    """Those that name one folder outside the project."""
    root, home = case.run.root, case.facts.machine.user_home()
    starts = ((each, posixpath.normpath(each.start(root, home))) for each in patterns)
    return tuple(
        start
        for each, start in starts
        if each.covers(start, start, any_case=False) and not within(start, root)
    )


def _place(case: Case, name: str, root: str = "") -> str:
    home = case.facts.machine.user_home()
    path = home + name[1:] if name.startswith("~/") else posixpath.join(root or case.run.root, name)
    return posixpath.normpath(path)
