"""Finds what would keep the hooks from guarding a host."""

import json
import os
import shlex
import stat
import subprocess
from collections.abc import Iterator

from msgspec import Struct

from sayso.base.errors import InputError, SaysoError
from sayso.base.places import state_folder
from sayso.base.text import shortened
from sayso.gate.admin.trust import notice
from sayso.gate.home import Home
from sayso.hosts.hooks import settings
from sayso.hosts.hooks.confining.doctor import sandbox_report
from sayso.hosts.hooks.host import ENDINGS, Host, Moment, own_folder, settings_folder
from sayso.hosts.hooks.hosts import HOSTS
from sayso.hosts.hooks.obstacles import installed_version, is_older, obstacles, version_fault
from sayso.hosts.hooks.settings import within
from sayso.hosts.hooks.witness import Witness

_PROBE_SECONDS = 60


class Finding(Struct, frozen=True):
    about: str
    ok: bool
    text: str


def examine(folder: str, named: str | None, server: str | None) -> list[Finding]:
    hosts = {host: found for host in HOSTS.values() if (found := _host(host, folder, server))}
    findings = [each for found in hosts.values() for each in found]
    if not findings:
        findings.append(Finding("hooks", False, "none is installed; run `sayso install HOST`"))
    wants_sandbox = None
    if not server:
        policy, wants_sandbox = _policy(folder, named)
        findings.append(policy)
    report = sandbox_report(list(hosts), folder, state_folder(), wanted=wants_sandbox)
    findings += (Finding("sandbox", ok, text) for ok, text in report)
    unsafe = [Finding("files", False, problem) for problem in _unsafe_files()]
    return findings + (unsafe or [Finding("files", True, "nobody else can change them")])


def _host(host: Host, folder: str, server: str | None) -> list[Finding]:
    try:
        if not settings.is_installed(host):
            return []
        saved = settings.read_settings(host, settings.settings_file(host))
        problems = list(obstacles(host, folder))
    except InputError as error:
        return [Finding(host.name, False, str(error))]
    guards = list(settings.installed(saved, _guarding_event(host)))
    stale = [e for e in host.events if not settings.is_current(saved, host, e, server)]
    if needed := [event for event in stale if host.events[event] not in ENDINGS]:
        problems.append(
            f"its {needed[0]} hook is missing, was edited, or is for another Sayso, state folder "
            f"or server; run `sayso install {host.name}`"
        )
    if guards and (failure := probe(host, guards[0][2]["command"], folder)):
        problems.append(failure)
    working = "its hook is installed, and refused the probe as it should"
    if stale:
        working += f"; `sayso install {host.name}` would add its {stale[0]} hook"
    if version := installed_version(host):
        problems += filter(None, [version_fault(host, version)])
        if is_older(version, host.tested):
            working += f"; {version} is older than {host.tested}, which Sayso is tested with"
    failed = [Finding(host.name, False, problem) for problem in problems]
    return failed or [Finding(host.name, True, working)]


def probe(host: Host, command: str, folder: str) -> str | None:
    """Shows the hook a call that every policy refuses. Nothing runs it, whatever the answer."""
    event = {
        "hook_event_name": _guarding_event(host),
        "session_id": f"sayso-doctor:{os.urandom(4).hex()}",
        "cwd": folder,
        "tool_name": "run_shell_command" if host.name == "gemini" else "Bash",
        "tool_input": {"command": "sayso doctor"},
    }
    try:
        done = subprocess.run(
            ["/bin/sh", "-c", command],
            input=json.dumps(event),
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_PROBE_SECONDS,
        )
        answer = json.loads(done.stdout or "{}")
    except subprocess.TimeoutExpired:
        return f"its hook gave no answer in {_PROBE_SECONDS} seconds"
    except ValueError:
        return f"its hook prints more than its answer: {shortened(done.stdout.strip(), 200)}"
    said = within(answer, "hookSpecificOutput", "permissionDecisionReason")
    said = str(said or within(answer, "reason") or done.stderr.strip() or "nothing")
    if answer and said.startswith("Sayso refused"):
        return None
    return f"its hook failed the probe, saying: {shortened(said, 400)}"


def _policy(folder: str, named: str | None) -> tuple[Finding, bool | None]:
    """With whether it turns the sandbox on, if that can be told."""
    try:
        home = Home.open()
        _, trusted, places = home.hooked(folder, named)
        loss = max(Witness(host, state_folder()).loss(home.identity()) for host in HOSTS.values())
    except SaysoError as error:
        return Finding("policy", False, str(error)), None
    problem, file = loss or notice(places, trusted), trusted.place.file
    standing = f"the starting policy applies in {os.path.dirname(file)}"
    if trusted.is_accepted:
        standing = f"{file} is as you accepted it"
    return Finding("policy", not problem, problem or standing), bool(trusted.policy.sandbox)


def _unsafe_files() -> Iterator[str]:
    state = state_folder()
    private = [state, *(f"{state}/{name}" for name in ("sayso.db", "resident"))]
    written = [f"{state}/approval-rules.json", settings.CLIENT, os.path.dirname(settings.CLIENT)]
    for host in HOSTS.values():
        written += [settings_folder(host), settings.settings_file(host), own_folder(host)]
    for path in filter(os.path.exists, private + written):
        status, quoted = os.stat(path), shlex.quote(path)
        # Many systems give each user a group of their own, and let it write by default.
        writers = stat.S_IWOTH | (0 if status.st_gid == os.getuid() else stat.S_IWGRP)
        if status.st_uid not in (0, os.getuid()):
            yield f"{path} belongs to another user"
        elif path in private and status.st_mode & 0o077:
            yield f"others can reach {path}; run `chmod go-rwx {quoted}`"
        elif status.st_mode & writers:
            yield f"others can change {path}; run `chmod go-w {quoted}`"


def _guarding_event(host: Host) -> str:
    return next(event for event, moment in host.events.items() if moment is Moment.BEFORE)
