"""Remembers which store each session began with, outside the state folder.

A deleted state folder takes every trace of itself along. Without this, the next call would start
a new one, and be judged without the accepted policy, the mode and the exceptions of the old.
"""

import os
from contextlib import suppress

from sayso.base.errors import StoreError
from sayso.hosts.hooks.host import Host, own_folder
from sayso.hosts.hooks.notes import Notes


class Witness:
    def __init__(self, host: Host, state: str) -> None:
        self._host = host
        self.state = state
        self._notes = Notes(own_folder(host), "stores", kept_days=90)
        self._place = state, os.environ.get("SAYSO_DATABASE_URL"), os.environ.get("SAYSO_SERVER")

    def check(self, session: str, identity: str | None) -> bool:
        """Whether the session is known. Raises StoreError if it began with another store."""
        began_with = self._get(session)
        if began_with not in (None, identity):
            raise StoreError(
                f"its state in {self.state} was deleted or replaced during this session. "
                f"Restore it, or restart {self._host.title} to begin afresh"
            )
        return began_with is not None

    def note(self, session: str, identity: str) -> None:
        with suppress(OSError):  # the host's folder may be read-only
            self._notes.put((self._place, session), identity)
            if self._get(None) is None:
                self._notes.put((self._place, None), identity)

    def loss(self, identity: str | None) -> str:
        """For a new session: what the person has not been told about the store before this one."""
        if self._get(None) in (None, identity):
            return ""
        return (
            f"The state in {self.state} was lost or replaced, and with it the record, the mode "
            "and the policies that you had accepted. Restore it, or run `sayso trust` again."
        )

    def told_of_loss(self, identity: str) -> None:
        self._notes.put((self._place, None), identity)

    def sweep(self) -> None:
        self._notes.sweep()

    def _get(self, session: str | None) -> str | None:
        with suppress(OSError):
            return self._notes.get((self._place, session), str)
        return None
