"""Tells the agent, and the person, when a command may have failed because it was confined."""

import re

from sayso.core.sensitive_files import is_secret_path
from sayso.sandbox.environment import is_secret_variable

_LOOKED_AT = 20_000
_OFF = "start the command with `SAYSO_SANDBOX=off `, which asks the user"
_NETWORK = re.compile(
    r"(?i)network is unreachable|ENETUNREACH|EAI_AGAIN|ENOTFOUND|temporary failure in name res"
    r"|(could not|couldn't|failed to|unable to) resolve (host|address)|name or service not known"
    r"|dns error|failed to lookup address|UnknownHostException|dial (tcp|udp)[^\n]*:53\b"
)
_PORT = re.compile(
    r"(?i)connection refused|ECONNREFUSED|(failed to|couldn't|could not|can't) connect to"
    r"|does not lead to this machine|tunnel[^\n]*403"
)
_SOCKET = re.compile(
    r"(?i)(\.sock\b|socket)[^\n]*(denied|not permitted|EACCES|EPERM|no such file)|listen EPERM"
    r"|socket\.__init__.*\n(.*\n)?PermissionError"
)
_WRITE = re.compile(r"(?i)read-only file system|EROFS|device or resource busy|EBUSY")
_REFUSED = re.compile(
    r"(?im)^.*(?:permission denied|EACCES|no such file|ENOENT|not found|could not find"
    r"|unsupported file type|can only add regular files).*$"
)
_UNSET = re.compile(
    r"(?im)^.*(?:KeyError|not set|unset|unbound variable|missing|undefined|required|be set).*$"
)
_LOGIN = re.compile(r"(?i)\bE?40[13]\b[^\n]*(unauthori[sz]ed|forbidden)|failed to sign the data")


def explain(level: str, output: str) -> str:
    """Empty if the output does not look like the sandbox's doing."""
    output = output[-_LOOKED_AT:]
    output = "\n".join(line[:500] for line in output.splitlines())
    hints = []
    if _NETWORK.search(output):
        hints.append(
            "It has no network. If it needs one, start the command with `SAYSO_SANDBOX=online `, "
            'which asks the user; their "always" allows it for good.'
            if level == "offline"
            else f"It reaches the network only through HTTP_PROXY. If it cannot use that, {_OFF}."
        )
    elif _PORT.search(output) or _SOCKET.search(output):
        hints.append(
            "It reaches the servers that this run started, but not the machine's other ports or "
            f"sockets. If it needs one, {_OFF}. The user can allow a port for good with "
            "`sandbox: {ports: [NUMBER]}` in sayso.yaml."
        )
    if secret := _secret_file(output) or _secret_variable(output):
        hints.append(
            f"It gets no secrets, such as `{secret}`. If it needs that, {_OFF}. The user can "
            f'allow it for good with `sandbox: {{secrets: ["{secret}"]}}` in sayso.yaml.'
        )
    elif _LOGIN.search(output):
        hints.append(
            f"It gets no keys or tokens. If it needs one, {_OFF}. The user can allow a file or a "
            "variable for good with `sandbox: {secrets: [NAME]}` in sayso.yaml."
        )
    elif re.search(r"(?:/home/|/root/)[^./\s][^\n]*", "\n".join(_REFUSED.findall(output))):
        hints.append(
            "Of the home folder it sees only this project and the tools. If it needs more, "
            f"{_OFF}. The user can allow a folder for good with `paths: {{read: [FOLDER]}}` in "
            "sayso.yaml."
        )
    if _WRITE.search(output):
        hints.append(
            "It changes only the project and /tmp, and never secrets, git's own files or settings "
            f"that run code. If it must change more, {_OFF}. The user can allow a folder for good "
            "with `sandbox: {write: [FOLDER]}` in sayso.yaml."
        )
    return " ".join(["Sayso ran this command in a sandbox.", *hints]) if hints else ""


def _secret_file(output: str) -> str:
    words = (w for line in _REFUSED.findall(output) for w in re.findall(r"[\w./~-]+", line))
    named = (w.rstrip(".") for w in words if re.search(r"[./]", w) and w != "process.env")
    return next((word for word in named if is_secret_path(f"/{word}")), "")


def _secret_variable(output: str) -> str:
    lines = "\n".join(_UNSET.findall(output))
    names = re.findall(r"\b[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b", lines)
    return next((name for name in names if is_secret_variable(name, "")), "")
