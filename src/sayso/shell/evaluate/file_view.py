"""The file system as a command finds it, with what its own earlier parts have changed."""

from functools import partial
from posixpath import normpath
from typing import Any

from msgspec import Struct, field

from sayso.shell.budget import Budget
from sayso.shell.evaluate.earlier import Earlier
from sayso.shell.evaluate.values import ANY_NAME, NUMBER, is_known, names_fitting
from sayso.shell.limits import MAX_LINKS, MAX_STEPS, LimitError
from sayso.shell.surroundings import Surroundings

_WORK = {"entries": 20, "branch": 100, "script": 100} | dict.fromkeys(
    ("is_ignored", "is_restorable", "push_branch", "network_setting"), 3_000
)
"""The questions that cost more than a `stat`. The dearest start git."""


class _Budgeted:
    """Asks the costly questions once each, and pays for them."""

    def __init__(self, surroundings: Surroundings, budget: Budget) -> None:
        self._surroundings, self._budget = surroundings, budget
        self.resolve, self.exists = surroundings.resolve, surroundings.exists
        self.is_folder = surroundings.is_folder

    def __getattr__(self, name: str) -> Any:
        question = getattr(self._surroundings, name)
        return partial(self._budget.once, question, work=_WORK[name]) if name in _WORK else question


class FileView(Struct, eq=False):
    surroundings: Surroundings
    budget: Budget
    start: str
    denied_names: tuple[str, ...]
    steps: int = 0
    disturbed: bool = False
    """Something has run that may have changed files."""
    written: set[str] = set()
    folders: set[str] = set()
    links: list[tuple[str, str]] = []
    """A new name, and the path that it leads to or came from."""
    arrivals: dict[str, str] = {}
    """Where files have been moved, each with where it came from."""
    departed: set[str] = set()
    copies: list[tuple[str, str]] = []
    """A folder that has been copied, and the original."""
    temporary: list[str] = []
    """What mktemp has made."""
    earlier: Earlier = field(default_factory=Earlier)

    def __post_init__(self) -> None:
        self.surroundings = _Budgeted(self.surroundings, self.budget)

    def count_step(self) -> None:
        self.steps += 1
        self.budget.spend(40)
        if self.steps > MAX_STEPS:
            raise LimitError(f"it runs more than {MAX_STEPS:,} commands")

    def changed(self, path: str) -> None:
        self.disturbed = True
        self.written.add(normpath(path))

    def is_downloaded(self, path: str) -> bool:
        self.budget.spend(len(self.earlier.downloads))
        path = normpath(path)
        for place, tree in self.earlier.downloads:
            if path == place and not tree:
                return True
            if tree and f"{path}/".startswith(f"{place}/") and not self.surroundings.exists(path):
                return True
        return False

    def numbered(self, path: str) -> list[str]:
        """What a path such as `/tmp/log-$$` can be: one that is there, or a new one.

        None in the project, where a `deny` entry may be about some of the new names.
        """
        folder, _, start = path.partition(NUMBER)[0].rpartition("/")
        name, slash, rest = path[len(folder) + 1 :].partition("/")
        project = f"{self.repository(self.start)}/"
        if not start.strip(".") or not is_known(rest) or f"{normpath(folder)}/".startswith(project):
            return []
        pattern = name.replace(NUMBER, ANY_NAME)
        there = names_fitting(pattern, self.entries(folder or "/"))
        return [f"{folder}/{each}{slash}{rest}" for each in (pattern, *there)]

    def exists(self, path: str) -> bool:
        return self.surroundings.exists(path) or bool(self.aliases(path))

    def is_folder(self, path: str) -> bool:
        if self.surroundings.is_folder(path) or normpath(path) in self.folders:
            return True
        return any(self.surroundings.is_folder(other) for other in self.aliases(path))

    def entries(self, folder: str) -> list[str]:
        names = self.surroundings.entries(folder)
        self.budget.spend(1 + len(names) // 2 + len(self.written) // 4)
        if not self.written:
            return names
        for other in self.aliases(folder):
            names = [*names, *self.surroundings.entries(other)]
        inside = normpath(folder).rstrip("/") + "/"
        below = (path for path in self.written if path.startswith(inside))
        return list({*names, *(path[len(inside) :].partition("/")[0] for path in below)})

    def secrets_below(self, folder: str) -> list[str]:
        found = self.budget.look(self.surroundings.secrets_below, folder)
        self.budget.spend(1 + len(found))
        return found

    def denied_below(self, folder: str) -> list[str]:
        return self.budget.look(self._named_below, folder) if self.denied_names else []

    def _named_below(self, folder: str) -> list[str]:
        return self.surroundings.named_below(folder, *self.denied_names)

    def originals(self, folder: str) -> list[str]:
        """The folders whose files this command has copied to somewhere below `folder`."""
        found = [normpath(folder)]
        for copy, original in reversed(self.copies):
            self.budget.spend(len(found))
            for each in found[:]:
                if f"{copy}/".startswith(f"{each}/"):
                    found.append(original)
                elif each.startswith(f"{copy}/"):
                    found.append(original + each.removeprefix(copy))
        return found[1:]

    def link(self, name: str, target: str) -> None:
        if len(self.links) > MAX_LINKS:
            raise LimitError(f"it moves or links more than {MAX_LINKS:,} files")
        for each in (target, *self.aliases(target)):
            self.links.append((self._key(name), each))

    def aliases(self, path: str) -> list[str]:
        """Where `path` also leads, through links that the command makes before it gets there."""
        if not self.links:
            return []
        parts = path.split("/")
        self.budget.spend(len(parts) * (5 + len(parts) + len(self.links) // 20))
        found = []
        for length in range(2, len(parts) + 1):
            key = self._key("/".join(parts[:length]))
            rest = parts[length:]
            found += ["/".join([target, *rest]) for name, target in self.links if name == key]
        return list(dict.fromkeys(found))[:20]

    def repository(self, folder: str) -> str:
        """The top of the git work tree around `folder`, or the folder itself."""
        path = start = self.surroundings.resolve(folder)
        while path and not self.surroundings.exists(f"{path}/.git"):
            path = path.rpartition("/")[0]
        return path or start

    def _key(self, path: str) -> str:
        folder, _, name = path.rstrip("/").rpartition("/")
        return f"{self.surroundings.resolve(folder or '/').rstrip('/')}/{name}"
