"""The file system as a command finds it, with what its own earlier parts have changed."""

from posixpath import normpath

from sayso.shell.budget import Budget
from sayso.shell.evaluate.values import ANY_NAME, NUMBER, TEMPORARY, is_known, names_fitting
from sayso.shell.limits import MAX_LINKS, MAX_STEPS, LimitError
from sayso.shell.surroundings import Surroundings


class FileView:
    def __init__(self, surroundings: Surroundings, budget: Budget) -> None:
        self.budget = budget
        self.surroundings = surroundings
        self.disturbed = False
        """Something has run that may have changed files."""
        self._steps = 0
        self.written: list[str] = []
        self.folders: set[str] = set()
        self.links: list[tuple[str, str]] = []
        """A new name, and the path that it leads to or came from."""
        self.temporary: set[str] = set()
        """What mktemp has made, until some other file is moved."""
        self._secrets: dict[str, list[str]] = {}

    def count_step(self) -> None:
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise LimitError(f"it runs more than {MAX_STEPS:,} commands")

    def changed(self, path: str) -> None:
        self.disturbed = True
        self.written.append(path)

    def make_temporary(self, is_folder: bool) -> str:
        path = f"/tmp/tmp.{TEMPORARY}{self._steps}"
        self.temporary.add(path)
        if is_folder:
            self.folders.add(path)
        return path

    def temporary_around(self, path: str) -> str | None:
        parts = path.split("/")
        top = "/".join(parts[:3])
        return top if top in self.temporary and ".." not in parts else None

    def numbered(self, path: str) -> list[str]:
        """What a name such as `/tmp/log-$$` can be: one that is there, or a new one."""
        for folder in ("/tmp", self.surroundings.tmpdir().rstrip("/")):
            name, slash, rest = path.removeprefix(f"{folder}/").partition("/")
            if folder and name.strip(f"{NUMBER}.") and is_known(rest):
                pattern = name.replace(NUMBER, ANY_NAME)
                there = names_fitting(pattern, self.entries(folder))
                return [f"{folder}/{each}{slash}{rest}" for each in (pattern, *there)]
        return []

    def exists(self, path: str) -> bool:
        return self.surroundings.exists(path) or bool(self.aliases(path))

    def is_folder(self, path: str) -> bool:
        if self.surroundings.is_folder(path) or normpath(path) in self.folders:
            return True
        return any(self.surroundings.is_folder(other) for other in self.aliases(path))

    def entries(self, folder: str) -> list[str]:
        names = self.surroundings.entries(folder)
        if not self.written:
            return names
        for other in self.aliases(folder):
            names = [*names, *self.surroundings.entries(other)]
        inside = normpath(folder).rstrip("/") + "/"
        paths = (normpath(path) for path in self.written)
        new = (path[len(inside) :].partition("/")[0] for path in paths if path.startswith(inside))
        return list({*names, *new})

    def secrets_below(self, folder: str) -> list[str]:
        """Looked for once, since a pipeline or a loop searches the same folder again and again."""
        if folder not in self._secrets:
            self._secrets[folder] = self.surroundings.secrets_below(folder)
        return self._secrets[folder]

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
