"""A small machine that exists only in memory. No command in these tests is ever run."""

from posixpath import normpath, relpath

from sayso.base.terms import RISK_ORDER, Access, Risk
from sayso.shell.analysis import analyse
from sayso.shell.catalogue.lookup import Catalogue

PROJECT = "/home/mina/app"
FILES = [
    *(f"{PROJECT}/{name}" for name in (".env", ".git/HEAD", "README.md", "package.json")),
    *(f"{PROJECT}/src/{name}" for name in ("app.py", "util.py")),
    f"{PROJECT}/vendor/lib/.git/HEAD",
    "/etc/hosts",
    "/home/mina/.ssh/id_rsa",
]
LINKS = {f"{PROJECT}/outside": "/etc"}
BRANCHES = {f"{PROJECT}/vendor/lib": "main", PROJECT: "feature"}
CATALOGUE = Catalogue()


class Machine:
    def user_home(self):
        return "/home/mina"

    def state_folder(self):
        return "/home/mina/.local/state/sayso"

    def resolve(self, path):
        resolved = "/"
        for part in path.split("/"):
            resolved = normpath(f"{resolved.rstrip('/')}/{part}")
            resolved = LINKS.get(resolved, resolved)
        return resolved

    def exists(self, path):
        return self.resolve(path) in FILES or self.is_folder(path)

    def is_folder(self, path):
        return bool(self.entries(path))

    def entries(self, folder):
        inside = self.resolve(folder).rstrip("/") + "/"
        below = [path.removeprefix(inside) for path in (*FILES, *LINKS) if path.startswith(inside)]
        return sorted({path.partition("/")[0] for path in below})

    def secrets_below(self, folder):
        return []

    def links_below(self, folder):
        return []

    def is_searched_whole(self, folder):
        return True

    def is_restorable(self, path):
        return True

    def script(self, path):
        return None

    def tmpdir(self):
        return ""

    def network_setting(self, kind, *of):
        return []

    def branch(self, folder):
        return next((name for top, name in BRANCHES.items() if folder.startswith(top)), None)

    def push_branch(self, folder, branch):
        return "main" if branch == "tracks-main" else branch


def parts(command, catalogue=CATALOGUE):
    return analyse(command, PROJECT, Machine(), catalogue)


def facts(command, catalogue=CATALOGUE):
    """The worst risk, files included, and a word for each file, effect and seal."""
    risks, words = [], set()
    for part in parts(command, catalogue):
        risks.append(part.risk)
        for file in part.files:
            path = normpath(file.path)
            words |= {f"{file.access}:{path}", f"{file.access}:{relpath(path, PROJECT)}"}
            risks.append(
                {Access.WRITE: Risk.WRITE, Access.DELETE: Risk.DESTRUCTIVE}.get(file.access)
            )
        for tag in part.tags:
            words |= {str(tag.effect), f"{tag.effect}={tag.target}"}
        for destination in part.destinations:
            words.add(f"to:{destination.name}")
            words |= {f"sends:{destination.name}"} if destination.sends else set()
        if part.concerns:
            words.add("asks")
        if part.needs:
            words.add(f"needs:{part.needs}")
        if part.programs and not part.forms:
            words.add("sealed")
    return max(filter(None, risks), key=RISK_ORDER), words


def check(example, catalogue=CATALOGUE):
    """`command => risk fact !absent-fact ...`"""
    command, _, expected = example.rpartition(" => ")
    risk, *wanted = expected.split()
    found_risk, found = facts(command, catalogue)
    assert found_risk == risk, parts(command, catalogue)
    assert {word for word in wanted if word[0] != "!"} <= found
    assert not {word[1:] for word in wanted if word[0] == "!"} & found
    return found
