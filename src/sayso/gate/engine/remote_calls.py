"""Calls that come to a server: how far their callers are believed, and their commit in groups."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from threading import get_ident
from typing import Protocol

from msgspec.structs import replace

from sayso.base.errors import RefusedError, StoreError
from sayso.base.terms import MODE_ORDER
from sayso.core.call import Call
from sayso.core.case import Case
from sayso.core.decision import Decision
from sayso.core.facts import Machine
from sayso.gate.admin.keys import Key, find_key, token_hash
from sayso.gate.backend import RunHandle
from sayso.gate.engine.commit import MOST_TRIES, UNSETTLED
from sayso.gate.engine.engine import Engine, Pending
from sayso.gate.remote import wire
from sayso.store.database import WouldWait

KeysRead = dict[str, Key | None]
"""For one group of commits, during which no key can be revoked."""


class UnknownKeyError(RefusedError):
    def __init__(self) -> None:
        super().__init__("that application key is unknown, expired or revoked")


class DescribedMachine(Machine, Protocol):
    """The caller's machine, as far as the caller has answered questions about it."""

    unanswered: dict[wire.MachineQuestion, None]

    def evidence(self) -> list[str]: ...


class RemoteCalls:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self._keys: dict[str, Key] = {}

    def write(self) -> AbstractContextManager[object]:
        """For a group of commits."""
        return self.engine.project.store.write(self.engine.project.name)

    def key(self, secret: str, *, guess: bool = False) -> Key | None:
        """A guess is the key as it last was, and must be confirmed."""
        project, digest = self.engine.project, token_hash(secret)
        if guess and (key := self._keys.get(digest)):
            return key
        if key := find_key(project, secret):
            self._keys[digest] = key
        else:
            self._keys.pop(digest, None)
        return key


class RemoteCall:
    """`secret` is an application key that came beside the run's token, or is empty."""

    decision: Decision
    machine: DescribedMachine
    pending: Pending | None
    """None if there is nothing to commit, as while the caller has questions to answer."""

    def __init__(
        self,
        calls: RemoteCalls,
        handle: RunHandle,
        body: wire.ToolCall,
        secret: str,
        describe: Callable[[list[wire.MachineAnswer]], DescribedMachine],
    ) -> None:
        self._describe = describe
        self._calls, self._handle, self._body, self._secret = calls, handle, body, secret
        self._key: Key | None = None
        self._vouches = False
        self._tries = 0

    @property
    def shows_evidence(self) -> bool:
        return self._vouches and self._key is not None and self._key.sees_evidence

    def check(self) -> None:
        self._case(dry_run=True, tries=None)

    def decide(self) -> None:
        """Call it again for as long as there is something `pending` that `commit` turns down."""
        engine, self.pending = self._calls.engine, None
        if self._tries == MOST_TRIES:
            call = Call(self._body.tool, {})
            self.decision = engine.refuse(self._handle.run, call, StoreError(UNSETTLED))
            return
        case = self._case(dry_run=False, tries=self._tries)
        if not self.machine.unanswered:
            pending = engine.prepare(self._handle, case)
            # Writing out a request can raise further questions, for its diff.
            self.pending = None if self.machine.unanswered else pending
        self._tries += 1

    def may_be_quick(self) -> bool:
        body, policy = self._body, self._calls.engine.last_policy
        if policy is None:
            return False
        meant = policy.operations_for(body.kind, body.tool)
        return not any(op.files or op.command or op.sql for op in meant)

    def decide_at_once(self) -> bool:
        """For a thread that must not wait. False if it would need the store or the machine."""
        database = self._calls.engine.project.store.database
        database.hurried = get_ident()
        try:
            self.decide()
        except WouldWait:
            return False
        finally:
            database.hurried = None
        return self.pending is not None

    def commit(self, keys: KeysRead) -> bool:
        """Inside `RemoteCalls.write`. False if it must be decided again."""
        assert self.pending
        if secret := self._secret:
            if secret not in keys:
                keys[secret] = self._calls.key(secret)
            if keys[secret] != self._key:
                return False
        return self._calls.engine.commit(self.pending)

    def _case(self, *, dry_run: bool, tries: int | None) -> Case:
        calls, body = self._calls, self._body
        if self._secret:
            if (key := calls.key(self._secret, guess=tries == 0)) is None:
                raise UnknownKeyError
            self._key, self._vouches = key, key.covers_run(self._handle.run)
        call = wire.call_of(body)
        if call.host_mode and not self._vouches:
            # An agent can hold its run's token, and must not loosen its own mode.
            mode = min(call.host_mode, call.mode or call.host_mode, key=MODE_ORDER)
            call = replace(call, mode=mode, host_mode=None)
        machine = self.machine = self._describe(body.machine)
        case = calls.engine.case(self._handle, call, machine, dry_run=dry_run, tries=tries)
        if machine.unanswered and not (case.operation.files or case.operation.command):
            # Only an approval's binding wanted the folder, and the caller's word for it will do.
            machine.unanswered.clear()
            case.folder = body.cwd or "/"
        if body.machine and (answers := machine.evidence()):
            case.decision.checks.append({"step": "machine", "ok": True, "answers": answers})
        self.decision = case.decision
        return case
