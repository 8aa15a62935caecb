"""What each program leaves for the later ones of the same command: texts, and downloads."""

import re
from posixpath import normpath

from msgspec.structs import replace

from sayso.base.addresses import is_loopback
from sayso.base.terms import Access, Risk
from sayso.shell.evaluate.call import Call
from sayso.shell.evaluate.values import UNKNOWN, FileText, Found, is_known
from sayso.shell.limits import MAX_SCRIPT

_DOWNLOADERS = frozenset({"curl", "wget", "wget2", "http", "https", "xh", "aria2c", "axel", "nc"})
_COPIERS = frozenset({"git", "gh", "glab", "scp", "rsync", "aws", "gsutil", "rclone", "docker"})
_CODE = re.compile(r"\.(jar|whl|deb|rpm|pkg|mk|py|[cm]?[jt]s|go|rb|sh|sql)\Z|/[Mm]akefile\Z")
_PASS_TEXT_ON = ("tee", "cp", "mv", "install", "cat")


def note_trail(call: Call) -> None:
    view = call.file_view
    fetches = call.name in _DOWNLOADERS or (bool(call.destinations) and not _sends(call))
    if fetches or view.earlier.downloads or view.earlier.piping_download:
        _follow_downloads(call, fetches)
    if not call.files:
        return
    reads, writes = [], []
    for use in call.files:
        if use.access is Access.READ:
            reads.append(normpath(use.path))
        elif use.access is Access.WRITE:
            writes.append(use)
    if writes and (text := _text_written(call, reads)):
        for path in {normpath(use.path) for use in writes}.difference(reads):
            view.earlier.texts[path] = f"{view.earlier.texts.get(path, '')}\n{text}".lstrip("\n")[
                :MAX_SCRIPT
            ]
    if reads:
        view.earlier.read.update(reads)
        view.earlier.last_read = reads


def _sends(call: Call) -> bool:
    takes = not {"clone", "download"}.isdisjoint(call.words[1:3])
    return not takes and any(destination.sends for destination in call.destinations)


def _text_written(call: Call, reads: list[str]) -> str:
    view = call.file_view
    if call.name in _PASS_TEXT_ON and reads:
        return "\n".join(
            view.earlier.texts[path] for path in reads[:5] if path in view.earlier.texts
        )
    text = call.stdin if call.name == "tee" else call.output
    return "" if not text or text == UNKNOWN or isinstance(text, FileText | Found) else text


def _follow_downloads(call: Call, fetches: bool) -> None:
    view = call.file_view
    taken = [
        use.path for use in call.files if use.access is Access.READ and view.is_downloaded(use.path)
    ]
    if call.risk is Risk.EXECUTE and call.name not in _DOWNLOADERS | _COPIERS:
        inside = is_known(call.folder) and view.is_downloaded(call.folder)
        named = (call.path(word) for word in call.words if _CODE.search(f"/{word}"))
        if inside or any(map(view.is_downloaded, named)):
            call.doubt("it runs what this same command downloads")
    piped = view.earlier.piping_download and call.stdin is not None and not is_known(call.stdin)
    view.earlier.piping_download = fetches or piped or bool(taken)
    if view.earlier.piping_download:
        if call.name in _DOWNLOADERS and not all(is_loopback(d.name) for d in call.destinations):
            call.files[:] = [replace(f, downloaded=f.access is Access.WRITE) for f in call.files]
        writes = (use for use in call.files if use.access is Access.WRITE)
        view.earlier.downloads += [(normpath(use.path), use.tree) for use in writes]
        if "download" in call.words[1:3]:  # `gh release download` picks the names itself
            view.earlier.downloads.append((call.folder, True))
