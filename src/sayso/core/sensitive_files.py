"""The names of files that hold secrets, that make tools run code, or that steer the gate.

Paths are matched folded, because on many file systems `.ENV` is `.env`.
"""

import re

from sayso.base.secret_files import ENV_FILE, SECRET_FILE
from sayso.policy.patterns import folded

HOME_SECRETS = (
    *(".ssh", ".aws", ".azure", ".gnupg", ".kube", ".password-store", ".config/gcloud"),
    *(".config/gh", ".docker/config.json", ".codex/auth.json", ".claude.json", ".mozilla"),
    *(".bash_history", ".zsh_history", ".python_history", ".psql_history", ".mysql_history"),
    *(".cache/huggingface/token", ".local/share/keyrings", ".config/google-chrome"),
    *(".config/chromium", ".m2/settings.xml", ".gradle/gradle.properties", ".cargo/credentials"),
    ".gem/credentials",
)
"""Secret with all that is below them, wherever they lie. Their usual place is the home folder."""
SYSTEM_SECRETS = ("run/secrets", "etc/shadow", "etc/gshadow")
NOT_LOOKED_INTO = frozenset(
    {".git", "node_modules", ".venv", "venv", ".tox", "site-packages", "__pycache__"}
)
"""Installed packages are full of sample keys, and of links to an interpreter or a shared cache."""

CODE_FOLDERS = (
    *(".git", ".husky", ".githooks", ".ssh", ".config/git", ".config/fish", ".config/autostart"),
    *(".config/systemd", "launchagents", ".claude/hooks", ".claude/agents", ".claude/commands"),
    *(".claude/skills", ".claude/plugins", ".gemini/extensions", ".gemini/commands"),
)
CODE_FILES = (
    *(".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases", ".profile"),
    *(".zshrc", ".zshenv", ".zprofile", ".zlogin", ".kshrc", ".cshrc", ".envrc", ".gitconfig"),
    *(".npmrc", ".yarnrc", ".yarnrc.yml", ".mcp.json", ".ripgreprc", ".pre-commit-config.yaml"),
    *(".vscode/tasks.json", ".vscode/settings.json", ".cargo/config", ".cargo/config.toml"),
    *("sitecustomize.py", "usercustomize.py"),
)

GUARDED_FILES = (
    *("sayso.yaml", "managed-settings.json", ".claude.json", ".claude", ".codex", ".gemini"),
    *(".claude/settings.json", ".claude/settings.local.json", ".codex/hooks.json"),
    *(".codex/config.toml", ".gemini/settings.json", ".gemini/.env", ".cursor/hooks.json"),
    ".gemini/trustedFolders.json",
)
"""No agent changes these. Of a folder among them, that means only the folder itself."""
GUARDED_FOLDERS = (
    *(".codex/rules", ".gemini/policies", "etc/claude-code", "etc/codex", "etc/gemini-cli"),
    *("managed-settings.d", ".claude/sayso", ".codex/sayso", ".gemini/sayso"),
)


def _any(names: tuple[str, ...]) -> str:
    return f"(?:{'|'.join(re.escape(name.lower()) for name in names)})"


_SECRET_PLACE = re.compile(rf"/(?:{_any(HOME_SECRETS + SYSTEM_SECRETS)}(?:/|\Z)|proc/.+/environ\Z)")
_LAST_OF_A_PLACE = {place.rpartition("/")[2] for place in (*HOME_SECRETS, *SYSTEM_SECRETS)}
_TEMPLATE = re.compile(r"[./\-_](?:example|sample|template|dist)(?:\.env)?\Z|\.pub\Z")
_RUNS_CODE = re.compile(
    rf"/(?:{_any(CODE_FOLDERS)}(?:/|\Z)|(?:{_any(CODE_FILES)}|site-packages/[^/]+\.pth)\Z)"
)
_GUARDED = re.compile(
    rf"/(?:{_any(GUARDED_FOLDERS)}(?:/|\Z)|(?:{_any(GUARDED_FILES)}|\.claude/settings[^/]*\.json)\Z)"
)


def is_secret_path(path: str) -> bool:
    path = folded(path)
    secret = SECRET_FILE.fullmatch(path.rpartition("/")[2]) or _SECRET_PLACE.search(path)
    return bool(secret) and not _TEMPLATE.search(path)


def secrets_among(folder: str, names: list[str]) -> list[str]:
    """As `is_secret_path`, but quick enough for every file of a large tree."""
    if not _SECRET_PLACE.search(folded(f"{folder}/environ")):
        may_be = SECRET_FILE.fullmatch
        names = [n for n in names if may_be(low := folded(n)) or low in _LAST_OF_A_PLACE]
    return [name for name in names if is_secret_path(f"{folder}/{name}")]


def is_env_file(path: str) -> bool:
    path = folded(path)
    return bool(ENV_FILE.fullmatch(path.rpartition("/")[2])) and not _TEMPLATE.search(path)


def makes_tools_run_code(path: str) -> bool:
    return _RUNS_CODE.search(folded(path)) is not None


def is_guarded_name(path: str) -> bool:
    return _GUARDED.search(folded(path)) is not None
