"""Works out which program a call starts, and what is known about it."""

import re
from posixpath import normpath

from sayso.base.terms import Access, Risk
from sayso.shell.catalogue.entry import Entry, Traits, Written
from sayso.shell.evaluate import variables
from sayso.shell.evaluate.apply_entry import apply_entry, weigh_unlisted
from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.call import Call
from sayso.shell.evaluate.descriptions import how_to_teach
from sayso.shell.evaluate.values import UNKNOWN, Found, is_known
from sayso.shell.handlers.in_place import watch_edits_in_place
from sayso.shell.handlers.scripts import watch_run_file
from sayso.shell.handlers.unlisted import watch_taught_program, watch_unknown_program

_SYSTEM = re.compile(r"(/usr(/local)?|/opt/homebrew)?/s?bin")
_INSTALLED = re.compile(r"(^|/)\.?bin$")
_PACKAGE_VERSION = re.compile(r"(?<=.)(@|==)[^/]*$")
_SCRIPT = Entry(Written(risk="execute", note="it runs a script or a program by its path"))
_UNLISTED = Entry(Written())


def identify(call: Call) -> None:
    if call.context.variables:
        _weigh_variables(call)
    if not call.words:
        return
    program, *words = call.words
    folder, slash, call.name = program.rpartition("/")
    if not is_known(call.name) or isinstance(program, Found):
        call.name = ""
        call.sealed = True
        call.doubt("its program is not known until it runs")
        watch_unknown_program(call)
        return
    key = call.catalogue.known_name(call.name)
    if (
        slash
        and folder.startswith("@")
        and call.catalogue.shipped(call.catalogue.known_name(program))
    ):
        key = call.catalogue.known_name(program)  # a scoped npm package, such as @angular/cli
    entry = call.catalogue.shipped(key)
    own_file = not entry and bool(call.context.programs) and key.endswith(".py")
    if slash:
        call.in_system_folder = bool(_SYSTEM.fullmatch(folder))
        own_file |= not call.in_system_folder and (folder[:1] != "@" or bool(entry))
    if own_file:
        # Anybody can name a script `ls`, so an entry can only make such a call stricter.
        call.at_least(Risk.EXECUTE, _SCRIPT.written.note)
        # A virtual environment's programs are links to the system's, which is no outside read.
        installed = entry and _INSTALLED.search(folder)
        call.use(folder if installed else program, Access.LIST if installed else Access.READ)
        watch_run_file(call, program, words, shell=False if entry else None)
    elif key != call.name and entry and entry.traits.risk is Risk.READ:
        call.at_least(Risk.EXECUTE, f"it is only named like `{key}`")

    args = Arguments(words, key, entry or (_SCRIPT if own_file else _UNLISTED), call.catalogue)
    taught = _taught(call, program, args) if call.catalogue.teaches else None
    if taught and not entry:
        _apply_taught(call, args, *taught)
    elif not entry and call.name.startswith("git-"):
        call.at_least(Risk.EXECUTE, "it is only named like a part of git")
        call.run(["git", call.name.removeprefix("git-"), *words], "plain", apart=True)
    elif entry or own_file:
        apply_entry(call, args, _traits_of(call, args, *taught) if taught else None)
    else:
        call.unmapped = _teachable(program, call)
        advice = how_to_teach(call.unmapped)
        call.doubt(advice)
        weigh_unlisted(call, args.operands, advice)
        call.maybe_paths(words)
    if not entry and not taught:
        watch_unknown_program(call)
    elif not entry:
        watch_taught_program(call)
    elif (
        call.context.variables
        and entry.traits.risk is not Risk.READ
        and key != "git"
        and _sets_python_path(call)
    ):
        call.at_least(Risk.EXECUTE, "PYTHONPATH can make it load the project's code")
    if call.files and call.risk is not Risk.READ and key != "git":
        watch_edits_in_place(call)
    has_variables = call.state.variables or call.context.variables
    if has_variables and not (slash or (entry and entry.written.handler.startswith("builtins."))):
        _weigh_zsh_path(call)
    if slash and call.name in ("cd", "pushd", "popd"):
        call.outcome = None


def _weigh_zsh_path(call: Call) -> None:
    """In zsh, `path` is PATH. As a name for one file, which is usual in bash, it does no harm."""
    value = call.variable("path")
    if value is None or isinstance(value, Found):
        return
    view = call.file_view
    if not is_known(value) or not view.exists(call.path(value)) or call.is_folder(value):
        call.at_least(Risk.EXECUTE, "in zsh, the variable path changes which program runs")


def _sets_python_path(call: Call) -> bool:
    return any(name == "PYTHONPATH" for name, _ in call.context.variables)


def _teachable(program: str, call: Call) -> str:
    """Its name in a policy: a package has its scope but no version, and a path has no folder."""
    return _PACKAGE_VERSION.sub("", program if program.startswith("@") else call.name)


def _taught(call: Call, program: str, args: Arguments) -> tuple[Entry, int] | None:
    operands = args.all_operands + args.command
    firm = [word for index, word in enumerate(operands) if index not in args.loose]
    fits = [
        found
        for name in dict.fromkeys((normpath(program), _teachable(program, call)))
        for words in (operands, firm)
        if (found := call.catalogue.taught(name, words))
    ]
    return max(fits, key=lambda found: found[1], default=None)


def _traits_of(call: Call, args: Arguments, entry: Entry, length: int) -> Traits:
    """A policy's word on a shipped program, whose files and effects are still the shipped ones."""
    if entry.when:
        for rule, _ in args.matching(entry, length):
            call.at_least(rule.traits.risk or Risk.READ, "the policy says so")
            for effect in rule.traits.effects:
                call.tag(effect)
    return entry.traits


def _apply_taught(call: Call, seen: Arguments, entry: Entry, length: int) -> None:
    args = Arguments(seen.words, call.name, entry, call.catalogue)
    args.start = min(length, len(args.all_operands))
    args.operands = args.all_operands[args.start :]
    if any(UNKNOWN in word for word in args.operands[:1]):
        call.doubt("one of its arguments is not known until it runs")
    apply_entry(call, args, entry.traits if entry.traits.risk is Risk.UNKNOWN else None)


def _weigh_variables(call: Call) -> None:
    for name, value in call.context.variables:
        if name == "IFS" and call.words[:1] == ["read"]:
            continue
        if variables.loads_code(name, value):
            call.seal(f"the variable {name} can change which code runs")
        elif not variables.is_harmless(name, value) and name.endswith(("PATH", "FILE", "DIR")):
            for path in value.split(":"):
                if is_known(path) and call.words:
                    call.maybe_path(path)
