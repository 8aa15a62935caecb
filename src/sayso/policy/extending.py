"""Follows `extends` from file to file."""

import os
from collections.abc import Callable, Iterator
from functools import cache

from sayso.base.documents import Document, KeyPath
from sayso.base.errors import InputError, PolicyError, as_policy_error
from sayso.base.places import project_of, worktree_of
from sayso.base.reading import parse_yaml, read_text
from sayso.base.spelling import close_to
from sayso.policy.patterns import within
from sayso.policy.spec import PolicySpec, fitted

MAX_POLICY_BYTES = 4_000_000
MAX_EXTENDED_FILES = 32
PRESET = "coding"
PRESET_FILE = os.path.join(os.path.dirname(__file__), "presets", f"{PRESET}.yaml")
_RELATIVE = f"`extends` takes `{PRESET}`, and files relative to the one that names them"


def parse_policy(text: str, path: str) -> Document:
    try:
        document = parse_yaml(text, path)
    except InputError as error:
        raise as_policy_error(error) from None
    if isinstance(document.data, dict):
        # A section whose entries are all commented out reads as null.
        document.data = {key: value for key, value in document.data.items() if value is not None}
    return document


def located(policy_path: str, name: str) -> str:
    """The path of an extended file, whose name starts at `/`, at `~` or at the policy's folder."""
    folder = os.path.dirname(policy_path)
    path = os.path.normpath(os.path.join(folder, os.path.expanduser(name)))
    # A file beside the repository is in one place, wherever its other worktrees were put.
    if name.startswith("..") and (top := worktree_of(folder)) and not within(path, top):
        return os.path.normpath(os.path.join(project_of(folder), name))
    return path


def extended_documents(top: Document, text_of: Callable[[str], str]) -> dict[str, Document]:
    """All that `top` extends, by name: the preset, then each file after those that it extends."""
    found: dict[str, Document] = {}

    def follow(document: Document, own_name: str, above: list[str]) -> None:
        for place, written in _entries(document):
            try:
                name = _name(written, own_name)
                if name == PRESET:
                    found.setdefault(name, _preset())
                elif name not in found:
                    path = located(top.file, name)
                    _check_may_follow(path, above, len(found.keys() - {PRESET}))
                    extended = _extendable(parse_policy(text_of(name), path))
                    follow(extended, name, [*above, path])
                    found[name] = extended
            except PolicyError:
                raise
            except InputError as error:
                cause = f"{error.file} {error.cause}" if error.file else error.cause
                fix = error.fix or close_to(written, [PRESET]) or _RELATIVE
                line = document.line(place)
                raise PolicyError(cause, fix, file=document.file, line=line) from None

    follow(top, "", [top.file])
    return {PRESET: found[PRESET]} | found if PRESET in found else found


def _entries(document: Document) -> Iterator[tuple[KeyPath, object]]:
    listed = document.data.get("extends", []) if isinstance(document.data, dict) else []
    if isinstance(listed, list):
        yield from ((("extends", at), written) for at, written in enumerate(listed))
    else:
        yield ("extends",), listed


def _name(written: object, named_by: str) -> str:
    if not isinstance(written, str) or not written.strip() or "\0" in written:
        raise InputError(f"`extends` cannot take `{str(written)[:60]}`", _RELATIVE)
    if written == PRESET:
        return PRESET
    if "://" in written:
        raise InputError("`extends` fetches nothing", "keep a copy of the file, and name that")
    return name_from(written, named_by)


def name_from(written: str, named_by: str) -> str:
    """The name for `located` of a file that is written in the file with the name `named_by`."""
    folder = "" if written.startswith("~/") else os.path.dirname(named_by)
    name = os.path.join(folder, written)
    if name.startswith("~/"):  # `..` must not cancel the `~`
        return f"~/{os.path.normpath(name[2:])}"
    name = os.path.normpath(name)
    return f"./{name}" if name == PRESET or name.startswith("~") else name


def _check_may_follow(path: str, above: list[str], count: int) -> None:
    if os.path.realpath(path) in map(os.path.realpath, above):
        circle = " extends ".join(map(os.path.basename, [*above, path]))
        raise InputError(f"the files extend each other: {circle}", "remove one of these entries")
    if count + len(above) > MAX_EXTENDED_FILES:
        cause = f"a policy extends at most {MAX_EXTENDED_FILES} files"
        raise InputError(cause, "put some of them together")


def _extendable(document: Document) -> Document:
    if not isinstance(document.data, dict):
        fix = "start it with `version: 1`"
        raise PolicyError("holds no policy", fix, file=document.file, line=1)
    if "project" in document.data:
        raise PolicyError(
            "a file that others extend cannot name the `project`",
            "move `project` to the policy that extends it",
            file=document.file,
            line=document.line(["project"]),
        )
    # On its own, or a slip in it could vanish under a key of the file above.
    fitted(Document({"version": 1} | document.data, document.file, document.lines), PolicySpec)
    return document


@cache
def _preset() -> Document:
    return parse_yaml(read_text(PRESET_FILE, MAX_POLICY_BYTES), PRESET_FILE)
