"""Files that are run: a shell script whose text is at hand, and what has just been downloaded."""

import re
from posixpath import normpath

from msgspec.structs import replace

from sayso.shell.evaluate.call import Call, Inner
from sayso.shell.evaluate.state import parameters_of
from sayso.shell.evaluate.values import UNKNOWN, is_known, looks_secret
from sayso.shell.surroundings import UNREAD

_SHELL_OR_NO_SHEBANG = re.compile(r"(?!#!|\x7fELF)|#![^\n]*\b(ba|da|z|a|k)?sh\b")
_INSTALLED = re.compile(r"/(node_modules|\.?venv|\.tox|site-packages)/")


def watch_run_file(call: Call, word: str, arguments: list[str], shell: bool | None) -> None:
    """`shell` says whether a shell reads the file; None if its first line decides."""
    view, path = call.file_view, normpath(call.path(word))
    if call.context.remote or not is_known(path):
        return
    if view.is_downloaded(path):
        call.doubt("it runs what this same command downloads")
    call.files[:] = [replace(f, runs=True) if normpath(f.path) == path else f for f in call.files]
    if shell is False or path in view.earlier.running:
        return
    texts = [(view.earlier.texts.get(path), "written script")]
    if _is_the_projects(call, path):
        # A person who has given the script a risk has answered for what it deletes.
        taught = call.catalogue.taught(normpath(word), arguments)
        texts.append((view.surroundings.script(path), "taught script" if taught else "script"))
    for found, kind in texts:
        text = (found or "").removeprefix("\ufeff").replace("\r\n", "\n")
        if text == UNREAD:
            if shell or path.endswith("sh"):
                call.concern("its script cannot be read, because the Sayso client is too old")
        elif text and (shell or (_SHELL_OR_NO_SHEBANG.match(text) and UNKNOWN not in text[:80])):
            call.parameters = {"0": word, "BASH_SOURCE": word} | parameters_of(arguments)
            call.inner.append(Inner(text, kind, UNKNOWN, call.folder, True))


def _is_the_projects(call: Call, path: str) -> bool:
    """Not a person's own profile or an installed tool, which define far more than they run."""
    if looks_secret(path) or _INSTALLED.search(path):
        return False
    view, home = call.file_view, call.file_view.surroundings.user_home()
    if not view.surroundings.exists(path):
        return False
    if path.startswith(f"{view.repository(view.start)}/"):
        return True
    return not path.startswith((f"{home}/.", "/usr/", "/etc/", "/opt/", "/bin/", "/nix/"))
