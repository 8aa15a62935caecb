"""One use of a file, as the analysis of a call hands it to the decision."""

from msgspec import Struct

from sayso.base.terms import Access


class FileUse(Struct, frozen=True):
    path: str
    """Absolute, but with `..` and symlinks left for the decision to resolve."""
    access: Access
    tree: bool = False
    """It reaches what lies below `path` too: `grep -r`, `rm -r`, unpacking into a folder."""
    some: bool = False
    """With `tree`: only part of what lies below, not `path` itself, as in `find -name`."""
    redirect: bool = False
    """The shell opens it, so no command rule covers it."""
    only: tuple[str, ...] = ()
    """With `some`: globs for the names that it takes, where it surely takes no others."""
    stand_in: bool = False
    """The real file has this name, but may lie in another folder."""
    moved_from: str = ""
    """For a write: the path that ceases to be, so that this may become the only copy."""
    replaced: bool = False
    """For a deletion: another file takes its place."""
    unsearched: bool = False
    """With `tree`: the look for secret files and links below it was cut short."""
    passes: bool = False
    """A program only works in this folder, or picks from it by name. It does not list it."""
    configures: bool = False
    """The program takes settings from this folder, and they can make it run code."""
    downloaded: bool = False
    """For a write: its text comes from another machine."""
    runs: bool = False
    """For a read: it is run, as a script or a program."""
    unshown: bool = False
    """The program uses it without showing it, as `--env-file` or `ssh -i` does."""
