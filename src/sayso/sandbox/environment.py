"""The variables that a confined command gets."""

import re
from functools import lru_cache

from sayso.base.secrets import holds_token, is_secret_name

# Wider than what the record masks: a variable that is wrongly left out only needs naming.
_SECRET_NAME = re.compile(
    r"SECRET|PASSW|CREDENTIAL|(API|ACCESS|PRIVATE)_?KEY|(^|_)(TOKEN|KEY|PAT|DSN|WEBHOOK)(_|$)"
    r"|^SAYSO_(RUN|DATABASE_URL)$",
    re.IGNORECASE,
)
_NO_SECRETS = re.compile(r"(OLD)?PWD|GIT_CONFIG_KEY_\d+|\w*MAX_\w*TOKENS")
_PASSWORD_IN_VALUE = re.compile(r"://[^\s/:@]*:[^\s/@]+@|\b(password|pwd)=[^\s;]", re.IGNORECASE)
_OUT_OF_REACH = re.compile(
    r"(?i:(https?|all|no|ftp)_proxy)|SSH_AUTH_SOCK|DBUS_SESSION_BUS_ADDRESS|XDG_RUNTIME_DIR"
    r"|(WAYLAND_)?DISPLAY|TMUX|TMP|TEMP"
)


def confined_environment(
    environ: dict[str, str], allowed: tuple[str, ...], temp: str
) -> dict[str, str]:
    kept = {
        name: value for name, value in environ.items() if name in allowed or _is_kept(name, value)
    }
    # uv would warn that it cannot link from its cache, which is a mount of its own.
    return {"UV_LINK_MODE": "copy"} | kept | {"TMPDIR": temp}


def is_secret_variable(name: str, value: str) -> bool:
    if _NO_SECRETS.fullmatch(name):
        return False
    by_name = _SECRET_NAME.search(name) or is_secret_name(name)
    return bool(by_name or _PASSWORD_IN_VALUE.search(value) or holds_token(value))


@lru_cache(maxsize=1024)
def _is_kept(name: str, value: str) -> bool:
    return not (_OUT_OF_REACH.fullmatch(name) or is_secret_variable(name, value))
