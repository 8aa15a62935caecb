"""Which branches git writes, and which work it discards."""

import re

from msgspec.structs import replace

from sayso.base.terms import Access, Effect, Risk
from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.call import Call
from sayso.shell.evaluate.state import Outcome
from sayso.shell.evaluate.values import UNKNOWN, is_known, shown
from sayso.shell.handlers.remotes import reach_remote, repository

_DETACHED = ""


def commit(call: Call, args: Arguments) -> None:
    """Also merge, cherry-pick, revert and am: each adds to the branch that is checked out."""
    if not args.names & {"--abort", "--quit", "--dry-run"}:
        _writes(call, current_branch(call))


def pull(call: Call, args: Arguments) -> None:
    """Catching up with the branch's own upstream writes nothing new. Merging another does."""
    current = current_branch(call)
    others = [word for word in args.operands[1:] if word != current]
    if (others and not args.has("--ff-only")) or args.has("--no-ff"):
        _writes(call, current)
    fetch(call, args)


def fetch(call: Call, args: Arguments) -> None:
    for word in args.operands[: None if args.has("--multiple") else 1] or [""]:
        reach_remote(call, args, word, None if word else current_branch(call))
    for refspec in args.operands[1:]:
        source, _, target = refspec.lstrip("+").partition(":")
        tracks = target == f"refs/remotes/{args.operands[0]}/{_branch(source)}"
        if target and not tracks:
            call.at_least(Risk.EXECUTE, f"it fetches into `{shown(target)}`")
        if target and not target.startswith(("refs/remotes/", "refs/tags/")):
            forced = refspec.startswith("+") or args.has("-f --force")
            if forced:
                call.destroys("it overwrites a local branch")
            if forced or _branch(source) != _branch(target) or args.operands[0] == ".":
                _writes(call, _branch(target))


def rebase(call: Call, args: Arguments) -> None:
    if args.names & {"--abort", "--quit", "--show-current-patch"}:
        return
    named = args.operands[0 if args.has("--root") else 1 :]
    _writes(call, _branch(named[0]) if named else current_branch(call))
    if named:
        _switch(call, _branch(named[0]))


def reset(call: Call, args: Arguments) -> None:
    revisions = args.operands[: args.dashes]
    paths = len(args.operands) > 1 or not revisions or _is_path(call, revisions[0])
    if not paths and revisions[0] not in ("HEAD", "@"):
        _writes(call, current_branch(call))


def checkout(call: Call, args: Arguments) -> None:
    """Also switch."""
    created = args.given("-b -B -c -C --create --force-create --orphan")
    operands = args.operands
    if args.has("-B -C --force-create") and created:
        _writes(call, created[-1])
    if args.key == "git checkout" and not created:
        paths = operands[args.dashes :] if args.dashes is not None else operands[1:]
        if args.dashes is None and operands and _is_path(call, operands[0]):
            paths = operands
        if paths:
            call.destroys("it discards uncommitted changes")
            for path in paths:
                call.use(path, Access.WRITE)
            return
    if created:
        _switch(call, created[-1])
    elif args.has("-d --detach"):
        _switch(call, _DETACHED)
    elif operands:
        name = operands[0].partition("/")[2] if args.has("-t --track") else operands[0]
        if name not in ("HEAD", "@"):
            _switch(call, UNKNOWN if name == "-" or "@{" in name else _branch(name))


def restore(call: Call, args: Arguments) -> None:
    if args.has("-W --worktree") or not args.has("-S --staged"):
        call.destroys("it discards uncommitted changes")
        for path in args.operands:
            call.use(path, Access.WRITE)


def branch(call: Call, args: Arguments) -> None:
    operands = args.operands
    if args.words[-1:] == ["--show-current"]:
        call.output = current_branch(call) or UNKNOWN
    lists = args.has("-l --list --contains --no-contains --merged --no-merged --points-at")
    if operands and not lists:
        call.at_least(Risk.WRITE, "it creates or changes a branch")
    if args.has("-m -M --move") and operands:
        _writes(call, operands[-1])
        if len(operands) == 1:
            _switch(call, operands[0])
    elif args.has("-c -C --copy"):
        _writes(call, operands[-1] if operands else None)
    elif args.has("-d -D --delete -f --force") and not args.has("-r --remotes"):
        for name in operands if args.has("-d -D --delete") else operands[:1]:
            _writes(call, name)


def tag(call: Call, args: Arguments) -> None:
    lists = args.has("-l --list -n --contains --no-contains --merged --no-merged --points-at")
    if args.operands and not lists:
        call.at_least(Risk.WRITE, "it creates or changes a tag")


def update_ref(call: Call, args: Arguments) -> None:
    name = args.operands[0] if args.operands else UNKNOWN
    if args.key != "git symbolic-ref":
        _writes(call, current_branch(call) if name == "HEAD" else _branch(name))
    elif len(args.operands) > 1:
        call.at_least(Risk.WRITE, "it changes which branch is checked out")
        _switch(call, _branch(args.operands[1]))
    elif name == "HEAD" and args.names == {"--short"}:
        call.output = current_branch(call) or UNKNOWN


def push(call: Call, args: Arguments) -> None:
    refspecs = args.operands[1:]
    remote = "".join(args.operands[:1] or args.given("--repo")[-1:])
    reach_remote(call, args, remote, None if remote else current_branch(call))
    if call.destinations:
        call.does(f"it pushes commits to {call.destinations[0].name}".replace(" ?", " a remote"))
    forced = args.has("-f --force --force-with-lease --mirror")
    deletes = args.has("-d --delete --prune")
    if args.names & {"-n", "--dry-run"} and not (forced or deletes or args.has("--no-dry-run")):
        return
    targets = [(_pushed(call, each), each.startswith("+")) for each in refspecs]
    if args.has("--all --branches --mirror") or (
        not refspecs and UNKNOWN in "".join(args.operands)
    ):
        targets.append((UNKNOWN, False))
    elif not refspecs and not args.has("--tags"):
        targets.append((_upstream(call, current_branch(call)), False))
    if deletes or any(re.match(r"\+?:.", each) for each in refspecs):
        call.destroys("it deletes a remote branch or tag")
        call.spellings.append(["push", *args.operands, "--delete", "-d"])
    if args.operands[:1] in (["heroku"], ["dokku"]):
        call.changes_elsewhere("a push to this remote deploys")
    for target, plus in targets or [(None, False)]:
        _writes(call, target)
        if forced or plus:
            call.destroys("a force push discards commits on the remote")
            call.tag(Effect.FORCE_PUSH, target if target and is_known(target) else None)
            call.spellings.append(["push", *args.operands, "--force", "-f"])
        if target and args.operands:
            call.spellings.append(["push", args.operands[0], target, *args.names])


def _pushed(call: Call, refspec: str) -> str | None:
    _, colon, target = refspec.lstrip("+").rpartition(":")
    if target.startswith("refs/tags/"):
        return None
    if not colon and target in ("HEAD", "@"):
        return current_branch(call)
    return UNKNOWN if not target or "*" in target or target == "HEAD" else _branch(target)


def _upstream(call: Call, name: str | None) -> str | None:
    if not name or not is_known(name):
        return name
    return call.file_view.surroundings.push_branch(call.folder, name)


def _is_path(call: Call, word: str) -> bool:
    """A file that is gone can still be checked out, so a file's kind of name is enough."""
    if re.search(r"^[.:/]|[*?[]|/$|/\.|\.[A-Za-z][A-Za-z0-9]{0,5}$(?<!\.x)", word):
        return True
    return not is_known(word) or call.file_view.exists(call.path(word))


def _branch(name: str) -> str:
    return name.removeprefix("refs/").removeprefix("heads/")


def current_branch(call: Call) -> str | None:
    """UNKNOWN if it cannot be told, and nothing if no branch is checked out."""
    if not is_known(call.folder) or call.context.remote:
        return UNKNOWN
    if any(name in ("GIT_DIR", "GIT_WORK_TREE") for name, _ in call.context.variables):
        return UNKNOWN
    if call.state.branches and (switched := call.state.branches.get(repository(call))) is not None:
        return switched
    surroundings = call.file_view.surroundings
    if call.file_view.disturbed and not surroundings.is_folder(call.folder):
        return UNKNOWN  # a clone or a work tree that this command makes
    return surroundings.branch(call.folder)


def _switch(call: Call, name: str) -> None:
    branches = call.state.branches | {repository(call): name}
    call.outcome = Outcome([replace(call.state, branches=branches)], [call.state])


def _writes(call: Call, name: str | None) -> None:
    if name:
        call.tag(Effect.BRANCH_WRITE, name if is_known(name) else None)
