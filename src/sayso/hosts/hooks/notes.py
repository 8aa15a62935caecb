"""What one run of a hook leaves for a later one. A lost note never permits anything."""

import fcntl
import hashlib
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import msgspec

Note = TypeVar("Note")

_VERSION = 1


class Notes:
    """Small files in a private folder, not synced: the record itself is in the store."""

    def __init__(self, state: str, topic: str, kept_days: int) -> None:
        self._state = state
        self._folder = os.path.join(state, f"hook-{topic}-{_VERSION}")
        self._kept = kept_days * 86400

    def get(self, key: Any, shape: type[Note]) -> Note | None:
        try:
            with open(self._path(key), "rb", buffering=0) as file:
                return msgspec.json.decode(file.read(), type=shape)
        except (FileNotFoundError, msgspec.DecodeError):
            return None

    def take(self, key: Any, shape: type[Note]) -> Note | None:
        """Of several takers, one gets it."""
        note = self.get(key, shape)
        return note if note is not None and self.drop(key) else None

    def drop(self, key: Any) -> bool:
        try:
            os.unlink(self._path(key))
        except FileNotFoundError:
            return False
        return True

    def put(self, key: Any, note: object) -> None:
        path = self._path(key)
        draft = f"{path}.{os.getpid()}.{threading.get_ident()}"
        with open(self._create(draft), "wb", buffering=0) as file:
            file.write(msgspec.json.encode(note))
        os.replace(draft, path)

    @contextmanager
    def locked(self, key: Any) -> Iterator[None]:
        with open(self._create(f"{self._path(key)}.lock"), "wb") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def sweep(self) -> None:
        oldest = time.time() - self._kept
        with suppress(OSError):
            for entry in list(os.scandir(self._folder)):
                if entry.stat().st_mtime < oldest:
                    os.unlink(entry.path)

    def _create(self, path: str) -> int:
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
        try:
            return os.open(path, flags, 0o600)
        except FileNotFoundError:
            for folder in (self._state, self._folder):
                os.makedirs(folder, 0o700, exist_ok=True)
            return os.open(path, flags, 0o600)

    def _path(self, key: Any) -> str:
        name = hashlib.sha256(ascii(key).encode()).hexdigest()[:32]
        return f"{self._folder}/{name}"
