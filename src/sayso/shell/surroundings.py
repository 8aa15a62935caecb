"""The questions that the analysis of a command may ask about the machine."""

from typing import Protocol

UNREAD = "\0"
MOST_NAMED = 200


class Surroundings(Protocol):
    """The read-only view of the machine that an analysis may use. Paths are absolute."""

    def user_home(self) -> str: ...

    def state_folder(self) -> str: ...

    def resolve(self, path: str) -> str:
        """The path with `..` and symlinks followed. It need not exist."""

    def exists(self, path: str) -> bool: ...

    def is_folder(self, path: str) -> bool: ...

    def entries(self, folder: str) -> list[str]:
        """The names in a folder, hidden ones too; none if it cannot be listed."""

    def secrets_below(self, folder: str) -> list[str]:
        """The secret files there, outside installed packages. Each starts with `folder`."""

    def links_below(self, folder: str) -> list[str]:
        """The symbolic links that the same look finds."""

    def named_below(self, folder: str, *globs: str) -> list[str]:
        """The files there with such a name in their path, then `folder` if there may be more."""

    def is_searched_whole(self, folder: str) -> bool:
        """Whether that look reached everything, rather than giving up."""

    def holds(self, path: str, case: str, *texts: str) -> bool:
        """Whether the file may hold one of them. `case` is `exact` or `any-case`."""

    def is_ignored(self, path: str) -> bool:
        """Whether git ignores it."""

    def is_restorable(self, path: str) -> bool:
        """Whether it holds nothing, or nothing that git could not bring back."""

    def script(self, path: str) -> str | None:
        """The text of a small file that a shell is to run; UNREAD if it cannot be asked for."""

    def tmpdir(self) -> str:
        """The value of $TMPDIR; empty if it is not set."""

    def branch(self, folder: str) -> str | None:
        """The git branch checked out there; None if there is none or it cannot be told."""

    def push_branch(self, folder: str, branch: str) -> str:
        """The remote branch that a bare `git push` of `branch` would write."""

    def network_setting(self, kind: str, *of: str) -> list[str]:
        """Where a tool connects: git's remotes, a variable's address, a kube or docker context."""
