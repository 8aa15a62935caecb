"""Programs that apply a patch, which names the files that it changes."""

import re

from sayso.base.terms import Access, Risk
from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.call import Call
from sayso.shell.evaluate.values import is_known
from sayso.shell.patch_format import changed_files

_HEADERS = re.compile(r"(?m)^--- ([^\t\n]++).*+\n\+\+\+ ([^\t\n]++)")
_RENAME = re.compile(r"(?m)^(?:rename|copy) (?:from|to) (.+)")


def apply_patch(call: Call, args: Arguments) -> None:
    text = args.words[0] if args.words else call.stdin or ""
    changes = changed_files(text)
    if not changes or not is_known(text):
        call.doubt("its patch cannot be seen")
    for path, access in changes:
        call.use(path, access)


def patch(call: Call, args: Arguments) -> None:
    """patch and `git apply`. A patch in a file cannot be seen, so it may write anywhere here."""
    if call.risk is Risk.READ:
        return
    call.use(".", Access.WRITE, tree=True, some=True)
    text = call.stdin or ""
    for path in _RENAME.findall(text):
        call.use(path, Access.WRITE)
    for old, new in _HEADERS.findall(text):
        for path in (old, new):
            access = Access.DELETE if new.strip() == "/dev/null" else Access.WRITE
            if path.strip() != "/dev/null":
                call.use(re.sub(r"^[ab]/", "", path.strip()), access)
