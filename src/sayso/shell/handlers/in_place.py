"""Programs that rewrite the very files that they are given."""

import re
from itertools import pairwise

from sayso.base.terms import Access
from sayso.shell.evaluate.arguments import Arguments
from sayso.shell.evaluate.call import Call
from sayso.shell.evaluate.values import is_setting, telling_end

_SURELY = re.compile(r"--(write|fix|fix-only|in-?place|overwrite|update-all|apply)(=.*)?")
_PERHAPS = frozenset({"-i", "-I", "-w"})
_REWRITES = {
    "mlr": r"-I",
    "ast-grep": r"-U|--update-all|-i|--interactive",
    "dasel": r"put|delete",
    "xmlstarlet": r"-L|--inplace",
    "xml": r"-L|--inplace",
    "exiftool": r"-[\w:-]+[-+<]?=.*|-overwrite_original\w*|-tagsFromFile",
    "comby": r"-i|-in-place|-review",
    "qsv": r"-i|--in-place",
}
_OUTPUTS = {"ctags": ("-f", "-o"), "mlr": ("--ofile", "tee")}


def editor(call: Call, args: Arguments) -> None:
    """For the listed ones, whose way of saying so is known."""
    switch = _REWRITES.get(call.name)
    rewrites = switch and any(re.fullmatch(switch, word) for word in args.words)
    if rewrites or call.name == "recode":
        for path in _files_read(call):
            call.use(path, Access.WRITE, tree=call.is_folder(path))
    for option, value in pairwise(args.words):
        if option in _OUTPUTS.get(call.name, ("-o", "--output", "--out")):
            call.use_as("write", value)
    if call.name == "mlr":
        for name in re.findall(r'>\s*"([^"]+)"', " ".join(args.words)):
            call.use(name, Access.WRITE)


def watch_edits_in_place(call: Call) -> None:
    """For any program: with such an option, a guarded setting or a secret it names is written."""
    surely = any(map(_SURELY.fullmatch, call.words))
    if surely or not _PERHAPS.isdisjoint(call.words):
        for path in _files_read(call):
            end = telling_end(path)
            if end and (surely or is_setting(end)):
                call.use(path, Access.WRITE)


def _files_read(call: Call) -> list[str]:
    reads = (use for use in call.files if use.access is Access.READ)
    return [use.path for use in reads if not (use.redirect or use.unshown)]
