"""Applies a catalogue entry to a call."""

from msgspec.structs import replace

from sayso.base.terms import Effect, Risk
from sayso.shell import handlers
from sayso.shell.catalogue import verbs
from sayso.shell.catalogue.entry import Traits
from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.below_folders import reach_below
from sayso.shell.evaluate.call import Call
from sayso.shell.evaluate.descriptions import describe, how_to_teach
from sayso.shell.evaluate.operand_roles import use_operands, use_value
from sayso.shell.evaluate.reaching import find_destinations, settle_destinations
from sayso.shell.evaluate.values import UNKNOWN, Found, is_known, shown
from sayso.shell.handlers.unlisted import watch_unknown_program

_DRY_RUN = {Risk.WRITE: Risk.READ, Risk.DESTRUCTIVE: Risk.EXECUTE}
_CHANGES = (Risk.WRITE, Risk.DESTRUCTIVE)


def weigh_unlisted(call: Call, operands: list[str], advice: str) -> None:
    """Nothing is known of it, but a subcommand such as `delete` speaks for itself."""
    if verb := verbs.destroying_word(operands):
        call.destroys(f"it is told to `{shown(verb)}`; {advice}")


def apply_entry(call: Call, args: Arguments, taught: Traits | None) -> None:
    """`taught` is what the policy says of this use of the program."""
    entry, written = args.entry, args.entry.written
    call.harmless = args.harmless
    if _only_asks_for_help(args):
        call.proposed = 0
        return
    traits, covered = _traits(call, args)
    if traits.risk and args.is_dry_run():
        risk = _DRY_RUN.get(traits.risk, traits.risk)
        traits = Traits(risk, (), ("path",), depth=traits.depth, needs=traits.needs)
    if taught and taught.risk and traits.risk is not Risk.DESTRUCTIVE:
        traits.risk = taught.risk
    if traits.risk is None:
        asked = " ".join([call.name, *args.all_operands[: args.start + entry.has_subcommands]])
        call.unmapped = "" if written.note else shown(asked)
        call.doubt(written.note or how_to_teach(shown(asked)))
        if entry.has_subcommands:
            weigh_unlisted(call, args.operands, how_to_teach(shown(asked)))
            if not written.handler and not written.note:  # such as `rustup run stable cargo …`
                watch_unknown_program(call)
    elif traits.risk is not Risk.READ:
        note = describe(call, args, traits, covered)
        call.at_least(traits.risk, note)
        if traits.risk is Risk.EXECUTE and call.context.programs:
            call.does(note)  # in place of its wrapper's
    for effect in traits.effects + taught.effects if taught else traits.effects:
        call.tag(effect)
    if traits.secret:
        call.prints_secret(traits.note or "it prints secrets")
    if traits.asks:
        call.concern(traits.note)
    if written.unstarred:
        call.unstarred += _unstarred_options(args)
    if traits.runs_code or (entry.traits.runs_code and call.risk is not Risk.READ):
        call.runs_code = True
    call.administers = traits.administers
    if call.context.remote == "host" and (traits.administers or traits.risk in _CHANGES):
        call.tag(Effect.EXTERNAL_CHANGE)

    if UNKNOWN in "".join(args.words):
        _check_unknown_words(call, args)
    _propose(call, args, covered + traits.depth)
    if entry.aliases or args.outer or entry.has_subcommands:
        _spell(call, args)
    for folder in args.with_role("chdir") if args.values else ():
        call.chdir(folder)
    if entry.needs or entry.finds or traits.needs or traits.query:
        find_destinations(call, args, traits)
    for role, value in args.values:
        use_value(call, role, value)
    if written.default or written.prints or len(args.all_operands) > covered:
        use_operands(call, args, traits, covered)
    if traits.here:
        call.use_as(traits.here, ".")
    if args.command:
        if args.unlisted:
            call.doubt(f"its option `{shown(args.unlisted[0])}` may change what it runs")
        if not written.handler:
            call.run(args.command, written.wraps)
    if args.perhaps_flags:
        # An entry serves several programs and subcommands. For some the letter takes no value, as
        # in `kubectl logs -f --context prod`, so that reading counts too.
        call.run([call.words[0], *args.without_perhaps_flags()], apart=True)
    for outer, _ in args.outer:
        if outer.written.style == "global" and outer.written.handler:
            handlers.load(outer.written.handler)(call, args)
    if written.handler:
        handlers.load(written.handler)(call, args)
    if written.follows or written.spills or call.handed:
        reach_below(call, args)
    if call.needs or call.tags or call.context.variables or traits.migrates:
        settle_destinations(call, args, traits)


def _unstarred_options(args: Arguments) -> tuple[str, ...]:
    """Of each group such as `--no-verify -n` that is given, the spelling that a rule must have."""
    groups = [group.split() for group in args.entry.written.unstarred.split(",")]
    return tuple(group[0] for group in groups if args.has(" ".join(group)))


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
    if not (matches or args.loose or entry.written.verbs or base.risk is Risk.UNKNOWN):
        return replace(base, depth=max(entry.written.depth, base.depth)), args.start
    if len(matches) == 1 and matches[0][0].traits.risk and matches[0][0].words and not args.loose:
        traits, end = matches[0][0].traits, matches[0][1]
        depth = 0 if end > args.start and not traits.depth else entry.written.depth
        return replace(traits, depth=max(depth, traits.depth)), end
    longest = max((len(rule.words) for rule, _ in matches if rule.traits.risk), default=0)
    found = [
        (rule.traits, end)
        for rule, end in matches
        if rule.options or rule.traits.risk is Risk.DESTRUCTIVE or len(rule.words) >= longest
    ]
    if entry.written.verbs and not longest:
        loose = {index - args.start for index in args.loose}
        if verdict := verbs.by_verb(args.operands, loose, entry.written):
            found.append((verdict[0], args.start + verdict[1]))
    decided = any(traits.risk for traits, _ in found)
    if not decided:
        unlisted = base.risk is Risk.UNKNOWN
        found.append((replace(base, risk=None) if unlisted else base, 0))
    if args.loose and min(args.loose) < args.start:
        # What was taken for the subcommand may have been an option's value.
        for outer, start in args.outer:
            found += [(r.traits, 0) for r, _ in args.matching(outer, start) if r.traits.effects]
    result = replace(found[0][0], depth=max(entry.written.depth, found[0][0].depth))
    for traits, _ in found[1:]:
        result.add(traits)
    covered = max(args.start, *(end for _, end in found))
    if covered > args.start and not any(traits.depth for traits, _ in found):
        result.depth = 0
    if args.loose and min(args.loose) < covered and len(args.all_operands) > covered:
        call.at_least(Risk.EXECUTE, "an option that is not known hides which subcommand this is")
    return result, covered


def _check_unknown_words(call: Call, args: Arguments) -> None:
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
    first = args.positions[0] if args.positions and (args.outer or entry.has_subcommands) else 0
    if args.outer and len(args.positions) >= args.start:
        first = args.positions[args.start - 1]
    if not first and not _has_alias(args):
        return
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


def _has_alias(args: Arguments) -> bool:
    leading = args.words[:4]
    for outer, _ in args.outer:
        if not outer.aliases.keys().isdisjoint(leading):
            return True
    aliased = args.entry.aliases.keys()
    return not (aliased.isdisjoint(leading) and aliased.isdisjoint(args.names))
