"""Applies a catalogue entry to a call."""

from sayso.base.terms import RISK_ORDER, Access, Risk
from sayso.shell import handlers, verbs
from sayso.shell.arguments import Arguments
from sayso.shell.call import Call
from sayso.shell.entry import FILE_ROLES, Traits
from sayso.shell.handlers.sql import judge_sql
from sayso.shell.values import FILE_TEXT, NUMBER, UNKNOWN, Found, is_known, names_picked, shown

_NOTES = {
    Risk.READ: "",
    Risk.WRITE: "it changes files or settings",
    Risk.EXECUTE: "it runs code or uses the network",
    Risk.UNKNOWN: "what it will do cannot be told",
    Risk.DESTRUCTIVE: "it deletes or discards what cannot be got back",
}


def how_to_teach(program: str) -> str:
    quoted = f'"{program}"' if " " in program else program
    return f"`{program}` is not known; `sayso map {quoted} --program --risk R` teaches it"


def apply_entry(call: Call, args: Arguments, taught: Traits | None) -> None:
    """`taught` is what the policy says of this use of the program."""
    entry, written = args.entry, args.entry.written
    call.harmless = args.harmless
    if _only_asks_for_help(args):
        return
    traits, covered = _traits(call, args)
    if taught and taught.risk and traits.risk is not Risk.DESTRUCTIVE:
        traits.risk = taught.risk
    if traits.risk is None:
        asked = " ".join([call.name, *args.all_operands[: args.start + entry.has_subcommands]])
        call.doubt(written.note or how_to_teach(shown(asked)))
    else:
        own = written.note if traits.risk is entry.traits.risk else ""
        call.at_least(traits.risk, own or _NOTES[traits.risk])
    for effect in (*traits.effects, *(taught.effects if taught else ())):
        call.tag(effect)

    _check_unknown_words(call, args)
    _propose(call, args, covered + traits.depth)
    _spell(call, args)
    for folder in args.with_role("chdir"):
        call.chdir(folder)
    for role, value in args.values:
        _use(call, role, value)
    _use_operands(call, args, traits, covered)
    if traits.here:
        call.use_as(traits.here, ".")
    if args.command:
        if args.unlisted:
            call.doubt(f"its option `{shown(args.unlisted[0])}` may change what it runs")
        if not written.handler:
            call.run(args.command, written.wraps)
    for each in (*(outer for outer, _ in args.outer if outer.written.style == "global"), entry):
        if each.written.handler:
            handlers.load(each.written.handler)(call, args)


def _only_asks_for_help(args: Arguments) -> bool:
    words = args.words
    if len(words) == 1 and words[0] in ("--version", *args.entry.written.version.split()):
        return True
    if not words or words[-1] != "--help" or args.command:
        return False
    if len(words) == 1:  # a task runner may load the project's code to list its options
        return args.entry.traits.risk is not Risk.EXECUTE or args.entry.helps
    return args.entry.helps and args.all_operands == words[:-1] and is_known("".join(words))


def _traits(call: Call, args: Arguments) -> tuple[Traits, int]:
    """What the entry says of these arguments, and how many operands are subcommand words."""
    entry, base = args.entry, args.entry.traits
    matches = args.matching(entry, args.start) if entry.when else []
    longest = max((len(rule.words) for rule, _ in matches if rule.traits.risk), default=0)
    found = [
        (rule.traits, end)
        for rule, end in matches
        if rule.options or rule.traits.risk is Risk.DESTRUCTIVE or len(rule.words) >= longest
    ]
    if entry.written.verbs and not longest:
        loose = {index - args.start for index in args.loose}
        if verdict := verbs.by_verb(args.operands, loose):
            found.append((verdict[0], args.start + verdict[1]))
    decided = any(traits.risk for traits, _ in found)
    if not decided:
        unlisted = base.risk is Risk.UNKNOWN
        found.append((Traits(None if unlisted else base.risk, base.effects, here=base.here), 0))
    if args.loose and min(args.loose) < args.start:
        # What was taken for the subcommand may have been an option's value.
        for outer, start in args.outer:
            found += [(r.traits, 0) for r, _ in args.matching(outer, start) if r.traits.effects]
    result = Traits(depth=max(entry.written.depth, 0))
    for traits, _ in found:
        if traits.risk and (not result.risk or RISK_ORDER(traits.risk) > RISK_ORDER(result.risk)):
            result.risk = traits.risk
        result.effects += traits.effects
        result.operands = traits.operands or result.operands
        result.here = traits.here or result.here
        result.depth = max(result.depth, traits.depth)
    covered = max(args.start, *(end for _, end in found))
    if covered > args.start and not any(traits.depth for traits, _ in found):
        result.depth = 0
    if args.loose and min(args.loose) < covered and len(args.all_operands) > covered:
        call.at_least(Risk.EXECUTE, "an option that is not known hides which subcommand this is")
    return result, covered


def _check_unknown_words(call: Call, args: Arguments) -> None:
    if UNKNOWN not in "".join(args.words):
        return
    if any(UNKNOWN in name for name, _ in args.options):
        call.doubt("one of its options is not known until it runs")
    written = args.entry.written
    if written.when or written.verbs or written.wraps or set(written.takes) - {"text"}:
        for word in args.operands[: args.dashes]:
            hidden = UNKNOWN in word if args.entry.has_subcommands else word.startswith(UNKNOWN)
            if hidden and not isinstance(word, Found):
                call.doubt("one of its arguments is not known until it runs")


def _propose(call: Call, args: Arguments, operands: int) -> None:
    """A rule keeps the words up to the subcommand, or all of them where that says too little."""
    entry = args.entry
    if args.key.startswith("git ") or (args.key == "git" and args.positions):
        call.fixed = args.positions[0] + 2
    too_wide = not operands and entry.has_subcommands and entry.traits.risk is Risk.UNKNOWN
    too_wide = too_wide or (not operands and bool(entry.written.wraps))
    if entry.written.depth < 0 or operands > len(args.positions) or too_wide:
        call.proposed = 0
    elif operands:
        while operands - 1 in args.loose and operands < len(args.positions):
            operands += 1
        call.proposed = args.positions[operands - 1] + 2


def _spell(call: Call, args: Arguments) -> None:
    """The same call without global options, and with each alias that the entry lists."""
    entry, words = args.entry, args.words
    if not (entry.aliases or args.outer or entry.has_subcommands):
        return
    first = args.positions[0] if args.positions and (args.outer or entry.has_subcommands) else 0
    if args.outer and len(args.positions) >= args.start:
        first = args.positions[args.start - 1]
    path = args.key.split()[1:]
    head = path[: max(len(path) - 1, 0)] if first and args.start > 1 else []
    same = [alias for name in args.names for alias in entry.aliases.get(name, ())]
    spellings = [[*head, *words[first:], *same]]
    for owner, start in (*args.outer, (entry, args.start)):
        for index in range(min(start, len(head) + 1), min(start + 2, len(spellings[0]))):
            word = spellings[0][index]
            if word[:1] != "-":
                before, after = spellings[0][:index], spellings[0][index + 1 :]
                spellings += ([*before, alias, *after] for alias in owner.aliases.get(word, ()))
    call.spellings += spellings


def _use_operands(call: Call, args: Arguments, traits: Traits, covered: int) -> None:
    entry, written = args.entry, args.entry.written
    roles = traits.operands or entry.operands
    operands = args.all_operands[covered:]
    if roles == ("text",) and not written.prints:
        return
    if roles[0] == "pattern" and any(role.startswith("pattern") for role, _ in args.values):
        roles = roles[1:]
    elif roles[0] == "pattern" and covered in args.loose:
        call.maybe_path(operands[0])
    tree = bool(written.recursive) and args.has(written.recursive)
    files = []
    for index, word in enumerate(operands):
        role = roles[min(index, len(roles) - 1)]
        if role in FILE_ROLES:
            files.append(word)
            call.use_as(role, word, tree)
        else:
            _use(call, role, word)
    if roles[-1] in FILE_ROLES and written.default and (tree or not written.recursive):
        sure = len(operands) - sum(index >= covered for index in args.loose)
        if not files or (sure < len(roles) and not any(map(call.is_folder, files))):
            files.append(written.default)
            call.use_as(roles[-1], written.default, tree)
    globs = tuple(glob for glob in args.with_role("names") if not glob.startswith("!"))
    if globs and roles[-1] in FILE_ROLES:
        for name in (name for glob in globs for name in names_picked(glob)):
            for folder in files:
                call.use_as(roles[-1], f"{folder}/{name}" if call.is_folder(folder) else folder)
    if written.prints:
        call.output = _output(call, args, files, globs)


def _output(call: Call, args: Arguments, files: list[str], globs: tuple[str, ...]) -> str:
    prints = args.entry.written.prints
    if prints == "number":
        return UNKNOWN if files or args.unlisted else NUMBER
    if prints == "paths":
        return UNKNOWN if args.unlisted else call.found_under(files, globs)
    if args.unlisted:
        return UNKNOWN
    if prints == "file":
        if files or args.options:
            return UNKNOWN if args.options or "-" in files else FILE_TEXT
        return UNKNOWN if call.stdin is None else call.stdin
    # A filter of whole lines passes on some of the paths that it was given.
    whole = not args.has("-c --bytes")
    return call.stdin if isinstance(call.stdin, Found) and not files and whole else UNKNOWN


def _use(call: Call, role: str, value: str) -> None:
    if role in FILE_ROLES:
        call.use_as(role, value)
    elif role == "path":
        call.maybe_path(value)
    elif role == "pattern-file":
        call.use_as("read", value)
    elif role == "shell":
        call.hook(value, "an option gives it a command to run")
    elif role == "loads":
        call.seal("an option makes it load other code")
        call.maybe_path(value)
    elif role == "brings":
        call.named_only = True
        call.maybe_path(value)
    elif role == "variable":
        name, equals, assigned = value.partition("=")
        call.variables.append((name, assigned if equals else UNKNOWN))
    elif role == "mount":
        _mount(call, value)
    elif role == "sql":
        judge_sql(call, value)
    elif role == "sql-file":
        call.use_as("read", value)
    elif role == "unknown":
        call.doubt("an option makes it do what cannot be told from its words")
    elif role == "names" and not is_known(value):
        call.doubt("it picks files by a name that is not known until it runs")


def _mount(call: Call, value: str) -> None:
    """A container may do anything to what is mounted in it."""
    fields = dict(field.partition("=")[::2] for field in value.split(","))
    source = fields.get("source") or fields.get("src") or value.partition(":")[0]
    read_only = value.endswith(":ro") or "readonly" in fields or "ro" in fields
    if source.startswith(("/", ".", UNKNOWN)) and source != value:
        call.use(source, Access.READ if read_only else Access.WRITE, tree=True, some=True)
    elif source.startswith(UNKNOWN):
        call.doubt("it mounts a path that is not known until it runs")
