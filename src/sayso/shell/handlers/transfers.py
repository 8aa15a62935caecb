"""Programs that copy files to and from other machines."""

import re

from sayso.base.terms import Access, Risk
from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.call import Call
from sayso.shell.evaluate.values import UNKNOWN
from sayso.shell.handlers.files import destinations
from sayso.shell.handlers.overwrites import watch_replacing
from sayso.shell.handlers.ssh import ssh_options

_REMOTE = re.compile(r"[^/]*:")
_PATH = re.compile(r"(?s):(?![0-9a-f:]{0,40}\]).*")
_RSYNC_DELETES = (
    "--delete --del --delete-before --delete-during --delete-delay --delete-after "
    "--delete-excluded --delete-missing-args"
)


def transfer(call: Call, args: Arguments) -> None:
    """rsync and scp."""
    if call.name == "scp":
        ssh_options(call, args)
    for script in args.given("-e --rsh"):
        if not re.fullmatch(r"ssh( -[pi] ?[\w./~-]+)*", script):
            call.hook(script, "an option gives it a command to run")
    if not args.operands:
        return
    *sources, target = args.operands
    rehearses = call.name == "rsync" and ("-n" in args.names or "--dry-run" in args.names)
    deletes = args.has(_RSYNC_DELETES) and not rehearses
    if any(_REMOTE.match(word) for word in args.operands):
        call.at_least(Risk.EXECUTE, "it copies files between machines")
        call.needs = "credentials"
    for word in filter(_REMOTE.match, args.operands):
        sends = (word is target and bool(sources)) or UNKNOWN in word
        call.reaches_url(word if "://" in word else _PATH.sub("", word), sends)
    for source in sources or [target]:
        removed = args.has("--remove-source-files --remove-sent-files") and not rehearses
        if not _REMOTE.match(source):
            call.use(source, Access.DELETE if removed else Access.READ, tree=True)
        elif removed:
            call.destroys("it deletes files on another machine")
            call.changes_elsewhere()
    if not sources or rehearses:
        return
    if _REMOTE.match(target) or target.startswith(UNKNOWN):
        call.changes_elsewhere()
        if deletes:
            call.destroys("it deletes whatever the source lacks")
        return
    if deletes:
        call.use(target, Access.DELETE, tree=True, some=True)
    names = [source.rpartition(":")[2] for source in sources]
    for source, path in destinations(call, args, [*names, target]):
        contents = source.endswith("/")
        tree = contents or args.has("-r -a --recursive --archive")
        if not args.has("--ignore-existing -b --backup"):
            watch_replacing(call, source, target if contents else path)
        call.use(target if contents else path, Access.WRITE, tree, some=contents)


def bucket_copy(call: Call, args: Arguments) -> None:
    """`aws s3 cp`, `gsutil rsync`, `docker cp` and their like: either end may be remote."""
    if len(args.operands) < 2:
        return
    # An unlisted option's value may follow the two ends, so each reading counts.
    firm = [w for i, w in enumerate(args.operands, args.start) if i not in args.loose]
    verb = args.key.rpartition(" ")[2]
    deletes = args.has("--delete -d --delete-unmatched-destination-objects")
    for *sources, target in (args.operands, firm if len(firm) > 1 else args.operands):
        for source in sources:
            if not _REMOTE.match(source):
                call.use(source, Access.READ, tree=True)
            if verb in ("mv", "move") and _REMOTE.match(source):
                call.changes_elsewhere()
            elif verb in ("mv", "move"):
                call.use(source, Access.WRITE, tree=True)
        if not _REMOTE.match(target):
            names = [source.rpartition(":")[2] for source in sources]
            for source, path in destinations(call, args, [*names, target]):
                watch_replacing(call, source, path)
                call.use_as("write", path)
        elif call.name not in ("docker", "podman"):
            call.changes_elsewhere()
    if deletes:
        call.destroys("it deletes whatever the source lacks")


def probe(call: Call, args: Arguments) -> None:
    """`nc -z` only tries a port, so one rule does for all the ports of a machine."""
    plain = args.names <= {"-z", "-v", "-w", "-n"} and call.stdin is None
    if call.risk is Risk.EXECUTE and plain and len(call.destinations) == 1:
        call.same_as = (call.name, "-z", call.destinations[0].name)
