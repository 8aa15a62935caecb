"""Files that are secret by their name, but that tools need and that may hold no secret."""

import hashlib
import os
import re

_MOST_BYTES = 1 << 20
_NPM_LOGIN = re.compile(
    rb"(?im)^.*(?:(?:auth|token|password|key|otp)\w*[ \t]*=(?![ \t]*\"?\$\{\w+\??\}\"?\s*$)"
    rb"|://[^\s/@]+@).*\n?"
)
_CERTIFICATES = re.compile(rb"(?:\s|#.*\n|-----BEGIN CERTIFICATE-----[\w+/=\s]*-----END CERT.*)++")


def harmless_form(path: str, copies: str) -> str | None:
    """The file itself, a copy without its logins, or None if all of it must be hidden."""
    if not path.endswith((".pem", "/.npmrc")) or not os.path.isfile(path):
        return None
    try:
        with open(path, "rb") as file:
            text = file.read(_MOST_BYTES + 1)
    except OSError:
        return None
    if len(text) > _MOST_BYTES:
        return None
    if path.endswith(".pem"):
        return path if _CERTIFICATES.fullmatch(text) else None
    if (kept := _NPM_LOGIN.sub(b"", text)) == text:
        return path
    if not os.path.exists(copy := f"{copies}/{hashlib.sha256(kept).hexdigest()}"):
        with open(copy, "wb") as file:
            file.write(kept)
    return copy
