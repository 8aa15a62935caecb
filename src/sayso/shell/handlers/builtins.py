"""The shell's own commands, which change how later ones are read."""

import re
from posixpath import normpath

from msgspec.structs import replace

from sayso.base.terms import Access
from sayso.shell.evaluate import variables
from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.call import Call
from sayso.shell.evaluate.operators import check_arithmetic
from sayso.shell.evaluate.state import Outcome, State, parameters_of
from sayso.shell.evaluate.values import NUMBER, UNKNOWN, Found, Items, is_known
from sayso.shell.file_use import FileUse
from sayso.shell.grammar.words import decode_escapes
from sayso.shell.handlers.code import run_script_file

_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_FILE_TESTS = re.compile(r"-[abcdefghkprsuwxGLNOS]")
_COMPARISONS = ("-eq", "-ne", "-lt", "-le", "-gt", "-ge")
_SAFE_SETTINGS = re.compile(
    r"[-+][euxvEnC]*o?|pipefail|errexit|nounset|xtrace|verbose|errtrace|noclobber"
)


def cd(call: Call, args: Arguments) -> None:
    state = call.state
    home = state.variables.get("HOME", call.file_view.surroundings.user_home())
    target = args.operands[0] if args.operands else home
    if target == "-":
        target = state.variables.get("OLDPWD", UNKNOWN)
    if call.name == "pushd":
        rotates = not args.operands or args.options or target.startswith("+")
        target = UNKNOWN if rotates else target
        state = replace(state, pushed=(*state.pushed, state.folder))
    _move(call, state, UNKNOWN if len(args.operands) > 1 else target, args.has("-P"))


def popd(call: Call, args: Arguments) -> None:
    pushed = call.state.pushed
    target = pushed[-1] if pushed and not args.words else UNKNOWN
    _move(call, replace(call.state, pushed=pushed[:-1]), target, False)


def _move(call: Call, state: State, target: str, physical: bool) -> None:
    path = call.path(target)
    if not is_known(path) or isinstance(target, Found):
        call.doubt("the folder that it goes to is not known")
        call.outcome = Outcome([state.move(UNKNOWN)], [call.state])
        return
    surroundings = call.file_view.surroundings
    folders = [surroundings.resolve(path) if physical else normpath(path)]
    # `cd link/..` drops the link by name, but follows it if that leads nowhere.
    if ".." in target and not surroundings.is_folder(folders[0]):
        folders.append(surroundings.resolve(path))
    for folder in folders:
        call.add_use(FileUse(folder, Access.LIST, passes=True))
    sure = not call.file_view.disturbed and not call.context.remote and len(call.words) == 2
    sure = sure and surroundings.is_folder(f"{folders[0]}/.") and surroundings.is_folder(path)
    sure = sure or bool(call.file_view.earlier.running)  # a script is read as it usually runs
    moved = [state.move(folder) for folder in dict.fromkeys(folders)]
    if "PWD" in state.variables:
        moved = [each.assign("PWD", each.folder) for each in moved]
    call.outcome = Outcome(moved, [] if sure else [call.state])


def pwd(call: Call, args: Arguments) -> None:
    call.output = call.folder


def exit_(call: Call, args: Arguments) -> None:
    if not call.context.programs:
        call.outcome = Outcome([], [])


def echo(call: Call, args: Arguments) -> None:
    words = args.words
    while words and re.fullmatch(r"-[neE]+", words[0]):
        words = words[1:]
    text = words[0] if len(words) == 1 else " ".join(words)
    # Shells differ on whether echo decodes escapes.
    call.output = decode_escapes(text) + UNKNOWN if "\\" in text else text


def printf(call: Call, args: Arguments) -> None:
    if args.words and args.words[0].startswith("-v"):
        _set(call, [(args.words[0][2:] or "".join(args.words[1:2]), UNKNOWN)])
        return
    if args.words and args.words[0].startswith(UNKNOWN):
        call.doubt("its format is not known until it runs")
    template, *values = args.words[args.words[:1] == ["--"] :] or [""]
    if re.search(r"%[-\d.]*n", template.replace("%%", "")):
        call.doubt("its format assigns to a variable")
    pieces = decode_escapes(template).split("%s")
    slots = len(pieces) - 1
    if "%" in "".join(pieces) or not slots:
        call.output = " ".join([*pieces, *values]) + (UNKNOWN if "%" in template or values else "")
    elif len(values) == 1 and isinstance(values[0], Found) and template in ("%s\\n", "%s"):
        call.output = values[0]
    else:
        values += [""] * (-len(values) % slots if values else slots)
        call.file_view.budget.hold(len(template) * (len(values) // slots))
        rounds = (values[start : start + slots] for start in range(0, len(values), slots))
        call.output = "".join(a + b for r in rounds for a, b in zip(pieces, [*r, ""], strict=True))


def test(call: Call, args: Arguments) -> None:
    words = args.words
    for index, word in enumerate(words[:-1]):
        following = words[index + 1]
        if _FILE_TESTS.fullmatch(word) and not (word == "-a" and index and words[index - 1] != "!"):
            call.use(following, Access.LIST)
        elif word in ("-nt", "-ot", "-ef") and index:
            call.use(words[index - 1], Access.LIST)
            call.use(following, Access.LIST)
        elif word in _COMPARISONS and call.name == "[[" and index:
            _arithmetic(call, f"{words[index - 1]} {following}")
        elif (word == "-v" and not _NAME.fullmatch(following)) or (
            word.startswith(UNKNOWN) and "[" in following and call.name != "[["
        ):
            call.doubt("it tests a name that can run code")


def let(call: Call, args: Arguments) -> None:
    _arithmetic(call, " ; ".join(args.words))


def _arithmetic(call: Call, expression: str) -> None:
    assigned, doubt = check_arithmetic(expression, call.state)
    if doubt:
        call.doubt(doubt)
    _set(call, [(name, NUMBER) for name in assigned])


def declare(call: Call, args: Arguments) -> None:
    if not args.operands or (args.has("-p") and any(map(variables.holds_secret, args.operands))):
        call.shows_environment()
    elif args.names - {"-x", "-a", "-g"} or call.name == "readonly":
        # With -i, -n or -r, a later assignment no longer means what it says.
        call.doubt("it gives a variable an attribute")
    state, assigned = call.state, []
    scoped = state.locals is not None and call.name != "export"
    for word in args.operands:
        name, equals, value = word.partition("=")
        if value.startswith("("):
            call.doubt("a quoted array is expanded again")
        if not equals:
            value = UNKNOWN if scoped else state.variables.get(name, UNKNOWN)
        # `local` fails outside a function and leaves the old value.
        assigned.append((name, UNKNOWN if call.name == "local" and not scoped else value))
    if scoped:
        call.state = replace(state, locals=tuple({*(state.locals or ()), *dict(assigned)}))
    _set(call, assigned, export=call.name == "export" or args.has("-x"))


def unset(call: Call, args: Arguments) -> None:
    state = call.state
    kept = {name: each for name, each in state.functions.items() if name not in args.operands}
    call.state = replace(state, functions=kept)
    # In a function, it can bring the caller's value back into view.
    value = UNKNOWN if args.options or state.locals is not None else ""
    _set(call, [(name, value) for name in args.operands])


def read(call: Call, args: Arguments) -> None:
    names = args.operands + args.given("-a") or ["REPLY" if call.name == "read" else "MAPFILE"]
    whole = call.name == "read" and len(names) == 1 and not args.has("-n -N -a -u")
    whole = whole and args.given("-d") in ([], [""], [UNKNOWN])
    value = call.stdin if whole and isinstance(call.stdin, Found) else UNKNOWN
    _set(call, [(name, value or UNKNOWN) for name in names])


def _set(call: Call, assigned: list[tuple[str, str]], export: bool = False) -> None:
    state = call.outcome.passed[0] if call.outcome else call.state
    for name, value in assigned:
        if not _NAME.fullmatch(name):
            call.doubt("it sets a variable whose name can run code")
            continue
        state = state.assign(name, value)
        if variables.loads_code(name, value):
            call.seal(f"the variable {name} can change which code runs")
            state = state.export(name)
        if variables.holds_command(name) and variables.loads_code(name, value):
            call.hook(value, f"the variable {name} names a command to run")
        if export:
            state = state.export(name)
    states = [state]
    call.outcome = Outcome(states, states)


def set_(call: Call, args: Arguments) -> None:
    if not args.words:
        call.shows_environment()
    elif not all(_SAFE_SETTINGS.fullmatch(word) for word in args.words):
        call.doubt("it changes how the shell reads later commands")


def shift(call: Call, args: Arguments) -> None:
    given = call.state.variables.get("@")
    left = {}
    if isinstance(given, Items) and not args.words and is_known("".join(given.items[:1])):
        left = parameters_of(given.items[1:])
    states = [call.state.with_parameters(left)]
    call.outcome = Outcome(states, states)


def eval_(call: Call, args: Arguments) -> None:
    call.proposed = None
    call.run(" ".join(args.words[args.words[:1] == ["--"] :]), "shell")


def source(call: Call, args: Arguments) -> None:
    if args.operands:
        run_script_file(call, args.operands[0], args.positions[0], shell=True)
    forgotten = dict.fromkeys(call.state.variables.keys() - call.state.exported, UNKNOWN)
    states = [replace(call.state, variables=call.state.variables | forgotten)]
    call.outcome = Outcome(states, states)


def command(call: Call, args: Arguments) -> None:
    if args.command and not args.has("-v -V"):
        call.run(args.command, "shell")


def printenv(call: Call, args: Arguments) -> None:
    if not args.operands or any(variables.holds_secret(n) or UNKNOWN in n for n in args.operands):
        call.shows_environment()
