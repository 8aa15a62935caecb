"""Replaces a file so that a crash leaves either the old text or the new."""

import os
from contextlib import suppress


def replace_file(path: str, text: str, new_mode: int = 0o644) -> None:
    path = os.path.realpath(path)  # a link into somebody's dotfiles stays a link
    is_there = os.path.exists(path)
    mode = os.stat(path).st_mode & 0o777 if is_there else new_mode
    draft = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            if is_there:  # or the umask would take away what its owner gave
                os.fchmod(file.fileno(), mode)
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(draft)
