"""Programs that end processes. By name, they end the person's own too, with any unsaved work."""

from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.call import Call
from sayso.shell.evaluate.values import UNKNOWN, is_known, shown


def _sends_nothing(words: list[str]) -> bool:
    return words[:1] in (["-0"], ["-l"], ["-L"], ["--list"]) or words[:2] == ["-s", "0"]


def kill(call: Call, args: Arguments) -> None:
    words = args.words
    call.does("it sends a signal to a process")
    if _sends_nothing(words):
        return
    signal = 2 if words[:1] in (["-s"], ["-n"]) else int(bool(words) and words[0][:1] == "-")
    targets = words[signal:]
    # In a script, `kill 0` is the usual way to end what the script has started.
    if "-1" in targets or "1" in targets or ("0" in targets and not call.file_view.earlier.running):
        call.destroys("it ends every process of the user, or of the shell's group")
    elif call.file_view.earlier.listed_processes and any(UNKNOWN in word for word in targets):
        call.destroys("it ends whichever processes fit a name, the person's own too")


def kill_by_name(call: Call, args: Arguments) -> None:
    if _sends_nothing(args.words) or args.has("-P --parent -F --pidfile"):
        return
    if args.operands and all(word.startswith(":") or word.isdigit() for word in args.operands):
        return  # a port or a process id
    name = shown(" ".join(args.operands))
    if args.has("-f --full") and is_known(name) and len(name) > 3:
        note = f"it ends every process whose command line holds `{name}`, whoever started it"
        call.does(note)
        call.concern(note)
    else:
        which = f"named `{name}`" if name else "that fits its options"
        call.destroys(f"it ends every process {which}, the person's own too")


def lister(call: Call, args: Arguments) -> None:
    """pgrep, ps and their like, whose finds may be handed to kill."""
    own = args.has("-P --parent --ppid") or (call.name == "ps" and args.has("-p --pid"))
    if call.name in ("lsof", "netstat", "ss"):  # asked for a port, they find one server
        own = call.name != "lsof" or not args.has("-c -u")
    call.file_view.earlier.listed_processes |= not own
    shows_environment = args.has("-E") or any("e" in w and w.isalpha() for w in args.operands)
    if call.name == "ps" and shows_environment:
        call.prints_secret("it prints the environment of processes, which may hold secrets")


def fuser(call: Call, args: Arguments) -> None:
    ports = args.given("-n") or all(word.endswith(("/tcp", "/udp")) for word in args.operands)
    if args.has("-k --kill") and not ports:
        call.destroys("it ends every process that uses those files, the person's own too")
