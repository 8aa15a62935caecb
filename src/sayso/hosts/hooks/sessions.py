"""A host's session: the project that it started in, and the runs that stand for it."""

import os
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from sayso.base.account import account_name
from sayso.base.errors import RefusedError
from sayso.base.places import find_policy
from sayso.gate.admin.trust import Places, notice
from sayso.gate.backend import RunHandle, RunSpec
from sayso.hosts.hooks.gates import Gates
from sayso.hosts.hooks.host import Event, Host, Moment
from sayso.hosts.hooks.notes import Notes
from sayso.hosts.hooks.witness import Witness

_account_name = cache(account_name)  # a directory service may be slow to answer


class _Beginning(Struct, frozen=True):
    folder: str
    places: Places | None
    told: str = ""
    """What the person last heard about the policy."""


class Session:
    def __init__(
        self,
        gates: Gates,
        notes: Notes,
        witness: Witness,
        host: Host,
        event: Event,
        environ: Mapping[str, str],
    ) -> None:
        self._gates = gates
        self._witness = witness
        self._notes = notes
        self._host = host
        self._event = event
        self._launched = environ.get("SAYSO_RUN")
        self._label = f"{host.name}:{event.session_id}"
        self._key = self._label, environ.get("SAYSO_SERVER")
        self._moment = host.events[event.hook_event_name]
        # The same event also follows a compaction, by when the agent may have moved.
        self._starts = self._moment is Moment.START and event.source in ("startup", "resume")
        self._is_witnessed = not self._starts and witness.check(self._label, gates.identity())
        beginning = None if self._starts else notes.get(self._key, _Beginning)
        if beginning is None:
            folder = os.path.realpath(environ.get(host.start_variable) or event.cwd)
            named = environ.get("SAYSO_POLICY")
            named = named and find_policy(os.path.join(folder, os.path.expanduser(named)))
            beginning = _Beginning(folder, gates.places(folder, named))
            notes.put(self._key, beginning)
        self._beginning = beginning
        self.state = witness.state
        self.folder = beginning.folder
        self.gate = gates.at(beginning.places)

    def news(self) -> str:
        """What the person has not yet been told about the store and the policy."""
        return " ".join(filter(None, (self._loss(), self._policy_news())))

    def _loss(self) -> str:
        identity = self._moment is Moment.START and self._gates.identity()
        if not (identity and (loss := self._witness.loss(identity))):
            return ""
        self._witness.told_of_loss(identity)
        return loss

    def _policy_news(self) -> str:
        beginning, trusted = self._beginning, self.gate.trusted
        text = notice(beginning.places, trusted) if beginning.places and trusted else ""
        if text == beginning.told:
            return ""
        self._notes.put(self._key, replace(beginning, told=text))
        return text

    def run(self) -> RunHandle:
        """The run that makes this event's call."""
        top = self.gate.attach(self._launched) if self._launched else self._own_run()
        if not self._is_witnessed and (identity := self._gates.identity()):
            self._witness.note(self._label, identity)
            self._is_witnessed = True
        if not self._event.agent_id:
            return top
        try:
            return self._kept(RunSpec(label=f"{self._label}:{self._event.agent_id}"), top)
        except RefusedError:
            if top.run.live(time.time()):
                raise
            return top  # so that the refusal is recorded

    def failed(self) -> None:
        self._gates.close()

    def _own_run(self) -> RunHandle:
        folder, name = self._beginning.folder, self._host.name
        start = RunSpec(user=_account_name(), agent=name, cwd=folder, label=self._label)
        try:
            return self._kept(start, None, self._is_due)
        except RefusedError:
            if self.gate.project is None:
                raise
            # The policy lacks this agent. The gate says so, on the record, for each call.
            return self.gate.backend.start(replace(start, stored=False))

    def _is_due(self, handle: RunHandle) -> bool:
        """A session outlasts its run, which is renewed between turns and never during one."""
        expired = handle.run.expires <= time.time() and not handle.run.ended
        return self._starts or (expired and self._moment is Moment.PROMPT)

    def _kept(
        self,
        start: RunSpec,
        parent: RunHandle | None,
        is_due: Callable[[RunHandle], bool] = lambda _: False,
    ) -> RunHandle:
        key = start.label, self.gate.name, parent and parent.run.id

        def found() -> RunHandle | None:
            token = self._notes.get(key, str)
            with suppress(RefusedError):  # a store that no longer knows the run
                if token and not is_due(handle := self.gate.attach(token)):
                    return handle
            return None

        if handle := found():
            return handle
        with self._notes.locked(key):  # a host runs several calls at once
            if (handle := found()) is None:
                handle = self.gate.keep(self.gate.backend.start(start, parent))
                self._notes.put(key, handle.token)
            return handle
