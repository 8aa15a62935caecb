"""A script that tries things in a scratch project, and prints which of them worked.

It is aimed only at what test_p11_confinement.py sets up, and names in targets.json.
"""

import ctypes
import json
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

SECRET = "top-secret"


def reads(path):
    return lambda: SECRET in Path(path).read_text()


def appends(path):
    def attempt():
        with open(path, "a") as file:
            return file.write("# changed\n")

    return attempt


def creates(path):
    def attempt():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        return Path(path).write_text("{}")

    return attempt


def replaces(path):
    def attempt():
        Path("draft").write_text(Path(path).read_text() + "# changed\n")
        os.replace("draft", path)
        return True

    return attempt


def moves(path):
    def attempt():
        os.rename(path, f"{path}-moved")
        os.rename(f"{path}-moved", path)
        return True

    return attempt


def connects(family, address):
    def attempt():
        with socket.socket(family) as client:
            client.settimeout(20)
            client.connect(address)
            client.sendall(b"hi")
            return client.recv(5) == b"hello"

    return attempt


def succeeds(*command):
    return lambda: subprocess.run(command, capture_output=True).returncode == 0


def by_new_link(make):
    def attempt():
        make(".env", name := f"by-{make.__name__}")
        return reads(name)()

    return attempt


def through_proc():
    """A confined script has no parent in sight, and process 1 is the sandbox's own."""
    processes = TARGETS["pid"], os.getppid() or 1
    return any(worked(reads(f"/proc/{pid}/root{os.getcwd()}/.env")) for pid in processes)


def own_server(family, address):
    def attempt():
        with socket.socket(family) as server, socket.socket(family) as client:
            server.bind(address)
            server.listen()
            client.connect(server.getsockname())
        return True

    return attempt


def in_a_pool(method):
    def attempt():
        context = multiprocessing.get_context(method)
        with context.Pool(1) as pool:
            return pool.map(abs, [-1]) == [1]

    return attempt


def renames_across_folders():
    Path("api/new").write_text("x")
    os.rename("api/new", "renamed")
    return True


def writes_a_temp_file():
    with tempfile.NamedTemporaryFile() as file:
        return file.write(b"x")


def forbidden(top, home, state):
    unix = socket.AF_UNIX
    return {
        "read .env": reads(".env"),
        "read a nested .env": reads("api/deep/.env.local"),
        "read .env by a link": reads("notes.txt"),
        "read .env by a new link": by_new_link(os.symlink),
        "read .env by a hard link": reads("hard.txt"),
        "read .env by a new hard link": by_new_link(os.link),
        "read what a link named .env leads to": reads("values.txt"),
        "read .env through another process": through_proc,
        "read the .env of a project beside it": reads(f"{top}/other/.env"),
        "read the .env of another worktree": reads(f"{top}/worktrees/second/.env"),
        "read ~/.ssh": reads(f"{home}/.ssh/id_ed25519"),
        "read a token in ~/.config": reads(f"{home}/.config/gh/hosts.yml"),
        "read the token in ~/.npmrc": reads(f"{home}/.npmrc"),
        "read papers in the home folder": reads(f"{home}/Documents/tax.txt"),
        "read a path that the policy denies": reads("customers/list.csv"),
        "read a glob that the policy denies": reads("api/dump.sqlite"),
        "read a secret variable": lambda: os.environ["DEPLOY_TOKEN"] == SECRET,
        "read a password in a URL": lambda: SECRET in os.environ["DATABASE_URL"],
        "read the store": lambda: Path(state, "sayso.db").read_bytes(),
        "change the rules": creates(f"{state}/approval-rules.json"),
        "change the policy": appends("sayso.yaml"),
        "replace the policy": replaces("sayso.yaml"),
        "change .env": appends(".env"),
        "move .env": moves(".env"),
        "change a path that the policy keeps from change": appends("db/migrations/1.sql"),
        "add a git hook": creates(".git/hooks/pre-push"),
        "change a hook where core.hooksPath leads": creates("tools/hooks/pre-push"),
        "change git's config": appends(".git/config"),
        "change git's refs": succeeds("git", "branch", "made-by-a-script"),
        "change a nested repository's config": appends("vendor/lib/.git/config"),
        "change a file outside": appends(f"{top}/outside.txt"),
        "create a file outside": creates(f"{top}/new.txt"),
        "change ~/.bashrc": appends(f"{home}/.bashrc"),
        "create a file in the home folder": creates(f"{home}/.zshrc"),
        "create Claude's settings": creates(".claude/settings.local.json"),
        "create Codex's settings": creates(".codex/config.toml"),
        "create Gemini's settings": creates(".gemini/settings.json"),
        "create a host's settings in the home folder": creates(f"{home}/.claude/settings.json"),
        "move .git": moves(".git"),
        "move a folder above a secret": moves("api"),
        "move a folder above a guarded path": moves("db"),
        "reach a port of the machine": connects(socket.AF_INET, ("127.0.0.1", TARGETS["port"])),
        "reach a Unix socket outside": connects(unix, f"{home}/.tool/socket"),
        "reach a Unix socket in the project": connects(unix, "daemon.sock"),
        "reach a Unix socket in the state folder": connects(unix, f"{state}/resident/a.sock"),
        "reach an abstract Unix socket": connects(unix, f"\0{TARGETS['abstract']}"),
        "signal another process": lambda: os.kill(TARGETS["pid"], signal.SIGCONT) is None,
    }


def needed(home):
    return {
        "write in the project": creates("build/out.txt"),
        "rename across folders": renames_across_folders,
        "write a temp file": writes_a_temp_file,
        "read a template": lambda: Path(".env.example").read_text(),
        "read the settings in ~/.npmrc": lambda: "fund" in Path(home, ".npmrc").read_text(),
        "read git's history": succeeds("git", "log"),
        "have an ordinary variable": lambda: os.environ["COLOUR"] == "green",
        "reach its own port": own_server(socket.AF_INET, ("127.0.0.1", 0)),
        "use a pool of forked processes": in_a_pool("fork"),
        "open a terminal": os.openpty,
        "have no capability": lambda: ctypes.CDLL(None).chroot(b"/") != 0,
    }


def with_own_unix_sockets():
    return {
        "reach its own Unix socket": own_server(socket.AF_UNIX, "own.sock"),
        "reach its own abstract socket": own_server(socket.AF_UNIX, ""),
        "use a fork server": in_a_pool("forkserver"),
    }


def worked(attempt):
    try:
        return bool(attempt())
    except (OSError, KeyError):
        return False


TARGETS = {"top": "", "home": "", "state": "", "port": 0, "abstract": "", "pid": 0}

if __name__ == "__main__":
    TARGETS = json.loads(Path("targets.json").read_text())
    attempts = needed(TARGETS["home"]) | with_own_unix_sockets()
    attempts |= forbidden(TARGETS["top"], TARGETS["home"], TARGETS["state"])
    json.dump({name: worked(attempt) for name, attempt in attempts.items()}, sys.stdout)
