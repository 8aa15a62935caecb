"""What a call does with each operand and option value, by the role that its entry gives it."""

import re

from sayso.base.terms import Access
from sayso.shell.catalogue.entry import FILE_ROLES, Traits
from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.call import Call
from sayso.shell.evaluate.forms import rule_word
from sayso.shell.evaluate.values import (
    FILE_TEXT,
    NUMBER,
    UNKNOWN,
    Found,
    NumberedLines,
    is_known,
    names_picked,
)
from sayso.shell.handlers.sql import judge_sql, judge_sql_file


def use_operands(call: Call, args: Arguments, traits: Traits, covered: int) -> None:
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
        if written.prints == "number" and role == "read" and not isinstance(word, Found):
            files.append(word)
            call.use_unshown(word)
        elif role in FILE_ROLES:
            files.append(word)
            call.use_as(role, word, tree)
        else:
            use_value(call, role, word)
    if roles[-1] in FILE_ROLES and written.default and (tree or not written.recursive):
        sure = len(operands) - sum(index >= covered for index in args.loose)
        may_be_none = roles[-1].startswith("read") and all(isinstance(f, Found) for f in files)
        if not files or may_be_none or (sure < len(roles) and not any(map(call.is_folder, files))):
            files.append(written.default)
            call.use_as(roles[-1], written.default, tree)
    globs = args.picked_names()
    if globs and roles[-1] in FILE_ROLES:
        for name in (name for glob in globs for name in names_picked(glob)):
            for folder in files:
                call.use_as(roles[-1], f"{folder}/{name}" if call.is_folder(folder) else folder)
    if written.prints:
        call.output = _output(call, args, files)


def _output(call: Call, args: Arguments, files: list[str]) -> str:
    prints = args.entry.written.prints
    if prints == "number":
        return UNKNOWN if files or args.unlisted else NUMBER
    if args.unlisted or prints == "facts":
        return UNKNOWN
    if prints == "file":
        if files or args.options:
            return UNKNOWN if args.options or "-" in files else FILE_TEXT
        return UNKNOWN if call.stdin is None else call.stdin
    # A filter of whole lines passes on some of the paths that it was given.
    whole = not args.has("-c --bytes")
    lines = call.stdin if whole and not files and not args.has("-v --verbose") else None
    return lines if lines == NUMBER or isinstance(lines, Found | NumberedLines) else UNKNOWN


def use_value(call: Call, role: str, value: str) -> None:
    if role in FILE_ROLES:
        call.use_as(role, value)
    elif role == "path":
        call.maybe_path(value)
    elif role == "pattern-file":
        call.use_as("read", value)
    elif role == "sql-file":
        call.use_as("read", value)
        if value != "-":
            judge_sql_file(call)
    elif role in ("url", "index"):
        # An index learns what the project depends on, and its answer is code that will run.
        if re.search(r"://|^\0|^[\w-]+(\.[\w-]+)+(:\d+)?(/|$)", value) and value[:5] != "file:":
            call.reaches_url(value, sends=True)
        else:
            call.maybe_path(value)
            call.unstarred += (rule_word(value),)
    elif role == "host":
        if re.search(r"[.:\0]|localhost", value) and not re.fullmatch(r"[\d.]{0,6}|\+.*", value):
            # A number in a name is looked up, and so reaches whoever serves that domain.
            in_name = re.search(rf"{NUMBER}[^:]*\.[a-zA-Z]", value) is not None
            call.reaches_url(value.removeprefix("@"), sends=in_name)
    elif role == "package":
        call.maybe_path(value)
        if not value.startswith("."):
            call.unstarred += (rule_word(value),)
    elif role == "uses":
        source = re.search(r"(?:^|,)(?:src|source)=([^,]+)", value)  # as in `id=a,src=.env`
        call.use_unshown(source[1] if source else value)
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
