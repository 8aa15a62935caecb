"""The settings of this machine that say where a tool connects.

The answers may be sent to a server, so each holds a host or a name, and never a credential.
"""

import json
import os
import re
import time
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from sayso.base.addresses import UNTOLD, database_host, host_of
from sayso.base.errors import InputError
from sayso.base.places import git_folder, worktree_of
from sayso.base.reading import parse_yaml

Git = Callable[..., str | None]

_GIT_KEYS = (
    r"^(remote\..*\.(url|pushurl|gh-resolved)|remote\.pushdefault"
    r"|url\..*\.(push)?insteadof|branch\..*\.(push)?remote)$"
)
_SIGN_IN = re.compile(r"(?<=://)[^/\s]*@|\?\S*")
_ADDRESS_VARIABLE = re.compile(r"\w*(URL|URI|HOST|HOSTADDR|DSN|REPO)")


def network_setting(environment: Mapping[str, str], git: Git, kind: str, *of: str) -> list[str]:
    """Empty if it is not set. `kind` is one of:

    - `git FOLDER`: a line `key value` for each setting about remotes
    - `variable NAME`: the address in that variable
    - `dotenv FILE NAME`: the address that the file gives that variable
    - `kubernetes FILE CONTEXT`: the context and its server; empty text means the usual one
    - `path FOLDER`: the folders on PATH that lie in that one, or are relative
    - `docker`: the daemon's address or the current context
    """
    match kind, of:
        case "git", (folder,):
            return [*_git_settings(git, folder, _git_stamp(environment, folder))]
        case "variable", (name,):
            return _address(name, environment.get(name, ""))
        case "dotenv", (path, name):
            assignment = rf"""^\s*(?:export\s+)?{re.escape(name)}\s*=\s*["']?([^"'\s]*)"""
            values = re.findall(assignment, _text(path), re.MULTILINE)
            return [address for value in values for address in _address(name, value)]
        case "kubernetes", (path, context):
            usual = environment.get("KUBECONFIG") or os.path.expanduser("~/.kube/config")
            return _cluster((path or usual).split(os.pathsep), context)
        case "path", (folder,):
            listed = environment.get("PATH", "").split(os.pathsep)
            return [p for p in listed if p[:1] != "/" or f"{p}/".startswith(f"{folder}/")]
        case "docker", ():
            if host := environment.get("DOCKER_HOST"):
                return [] if database_host(host) == "localhost" else [f"tcp://{host_of(host)}"]
            if chosen := environment.get("DOCKER_CONTEXT"):
                return [chosen]
            folder = environment.get("DOCKER_CONFIG") or os.path.expanduser("~/.docker")
            found = re.search(r'"currentContext"\s*:\s*("[^"\\]*")', _text(f"{folder}/config.json"))
            return [json.loads(found[1], strict=False)] if found else []
    return []


@lru_cache(maxsize=32)
def _git_settings(git: Git, folder: str, stamp: object) -> tuple[str, ...]:
    listed = git(folder, "config", "--get-regexp", _GIT_KEYS) or ""
    return tuple(_SIGN_IN.sub("", listed).splitlines())


def _git_stamp(environment: Mapping[str, str], folder: str) -> object:
    """Differs once git's settings have changed, and each second, for files that they include."""
    files = [environment.get("GIT_CONFIG_GLOBAL") or os.path.expanduser("~/.gitconfig")]
    if worktree := worktree_of(folder):
        own = git_folder(worktree)
        files += [f"{own}/config", f"{own}/config.worktree", f"{own}/../../config"]
    return int(time.monotonic()), *map(_text, files)


def _address(name: str, value: str) -> list[str]:
    if not value or not _ADDRESS_VARIABLE.fullmatch(name):
        return []
    if name.endswith("REPO"):
        return [value if re.fullmatch(r"[\w./-]+", value) else UNTOLD]
    if not re.match(r"[\w+:]+://|[/.]|file:|sqlite:", value) and "HOST" not in name:
        return [UNTOLD]  # it may be no address at all, but a secret
    return [database_host(value)]


def _cluster(paths: list[str], context: str) -> list[str]:
    try:
        files = [_parsed(_text(path)) for path in paths]
        context = context or next((c for file in files if (c := file.get("current-context"))), "")
        cluster = _named(files, "context", context).get("cluster")
        server = _named(files, "cluster", cluster).get("server")
    except (InputError, AttributeError, TypeError):
        return []
    return [str(context), *([host_of(str(server))] if server else [])] if context else []


@lru_cache(maxsize=4)
def _parsed(text: str) -> Any:
    return parse_yaml(text).data or {}


def _named(files: list[Any], kind: str, name: Any) -> Any:
    entries = (entry for file in files for entry in file.get(f"{kind}s") or ())
    return next((entry.get(kind) for entry in entries if entry.get("name") == name), {})


def _text(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read(2_000_000)
    except OSError:
        return ""
