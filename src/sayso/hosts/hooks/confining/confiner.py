"""Confines the commands of one session, if the hook can be sure of that (P11).

The sandbox is imported late, so that a hook under a policy without one never pays for it.
"""

import marshal
import os
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from sayso.core.call import Call
from sayso.core.decision import Decision
from sayso.hosts.hooks import processes
from sayso.hosts.hooks.confining.launcher import IN_ANOTHER_SANDBOX
from sayso.hosts.hooks.confining.tickets import Tickets, wrapped
from sayso.hosts.hooks.host import Event, Host, Output, settings_folder
from sayso.hosts.hooks.notes import Notes
from sayso.hosts.hooks.sessions import Session
from sayso.hosts.hooks.wire import Invocation

_CHANGED = "another hook changes commands after Sayso has checked them"
_BYPASSED = "the host ran a command without Sayso's script, and so without confining it"
_OTHER_CODEX_SANDBOX = (
    "Codex's own sandbox is on, and Sayso's can start inside it only if that is "
    "`workspace-write` without network access"
)
_NESTED = "the host's own sandbox is on, and Sayso's cannot start inside it"


class Issued(Struct, frozen=True):
    """What the event after a command needs to know of its ticket."""

    name: str
    level: str | None
    command: str
    call: tuple[str | None, str | None]
    """Its id and its folder, since two calls with one text can share a note."""
    nested_plan: bytes


class Confiner:
    def __init__(
        self, session: Session, notes: Notes, host: Host, event: Event, invocation: Invocation
    ) -> None:
        self._session = session
        self._notes = notes
        self._host = host
        self._event = event
        self._invocation = invocation
        self._tickets = Tickets(host, event)
        self._given_up = "cannot confine", host.name, event.session_id
        self._untold = "untold", host.name, event.session_id
        self._rewrites = host.name != "claude"
        self._nests = False

    def offered(self, call: Call) -> Call:
        """The call with `sandbox` set, if the command will be confined where the gate says so."""
        if call.tool != "shell.execute" or not self._may_be_wanted():
            return call
        obstacle = self._standing_obstacle() or self._obstacle_to_rewriting()
        self._keep_for_news(obstacle)
        return call if obstacle else replace(call, sandbox=True)

    def issue(self, call: Call, decision: Decision) -> Issued | None:
        """For a command that may now run. Raises if it cannot be confined after all."""
        if call.tool != "shell.execute" or not (decision.sandbox or self._tickets.are_searched):
            return None
        command, event = call.args["command"], self._event
        plan = self._plan(decision, nested=False) if decision.sandbox else None
        # Codex does not say whether this call will run in its sandbox, so the launcher gets both.
        nests = self._nests and decision.sandbox == "offline"
        nested = self._plan(decision, nested=True) if nests else None
        name = self._tickets.leave(command, call.cwd or event.cwd, plan, nested)
        identity = event.tool_use_id, call.cwd
        return Issued(name, decision.sandbox, command, identity, marshal.dumps(nested))

    def rewritten(self, output: Output, issued: Issued | None) -> Output:
        if not (issued and self._rewrites):
            return output
        command = wrapped(self._host, issued.name, issued.command)
        return output | self._host.with_command(self._event, command)

    def afterwards(self, issued: Issued, call: Call, ticket: str | None) -> str:
        """What the agent should hear. `ticket` is the one that the host's command named."""
        host, event = self._host, self._event
        output, unspent = host.output_of(event), self._tickets.is_unspent(issued.name)
        is_same_call = issued.call == (event.tool_use_id, call.cwd)
        is_over = not host.is_in_background(event) and (not self._rewrites or ticket == issued.name)
        if is_over:
            self._tickets.drop(issued.name)
        if issued.level is None:
            return ""
        # Giving up loosens the gate, so it rests on nothing that a confined command can cause.
        if self._rewrites:
            if is_same_call and ticket is None:
                self._give_up(_BYPASSED)
        elif call.args.get("command") != issued.command:
            self._give_up(_CHANGED)
        elif unspent and is_over:
            if IN_ANOTHER_SANDBOX in output:
                self._give_up(_NESTED)
            elif host.failure(event) is None:
                self._give_up(_BYPASSED)
        from sayso.sandbox.hints import explain
        from sayso.sandbox.plans import conclude

        nested = marshal.loads(issued.nested_plan)
        return f"{explain(issued.level, output)} {conclude(nested) if nested else ''}".strip()

    def look(self) -> None:
        """Finds what `news` should say, where there is no command to find it by."""
        if self._may_be_wanted():
            self._keep_for_news(self._standing_obstacle())

    def news(self) -> str:
        """Once for each cause: that the policy asks for a sandbox which cannot be had here."""
        if not (obstacle := self._notes.take(self._untold, str)):
            return ""
        gate = self._session.gate
        probe = Call("shell.execute", {"command": "true"}, self._session.folder, sandbox=True)
        if not (gate.project or gate.backend.check(self._session.run(), probe).sandbox):
            return ""
        self._notes.put(("told", self._host.name, obstacle), True)
        return f"Commands are not confined, and are judged as without a sandbox: {obstacle}."

    def end(self) -> None:
        """With the servers that the session's commands started. A launched run has other users."""
        self._tickets.drop_session()
        self._notes.drop(self._given_up)
        if self._may_be_wanted() and not (run := self._session.run().run).launched:
            from sayso.sandbox.plans import end

            end(run.top, self._session.state)

    def _may_be_wanted(self) -> bool:
        """A server's policy shows only in its decisions."""
        project = self._session.gate.project
        return project is None or bool(project.policy().sandbox)

    def _standing_obstacle(self) -> str | None:
        from sayso.hosts.hooks.confining import readiness
        from sayso.sandbox.probe import unavailable

        return (
            self._notes.get(self._given_up, str)
            or unavailable(self._session.state)
            or readiness.set_up_obstacle(self._host, self._session.folder)
            or readiness.session_obstacle(self._host, self._event, self._invocation.environ)
        )

    def _obstacle_to_rewriting(self) -> str | None:
        if not self._rewrites:
            return None
        from sayso.hosts.hooks.confining import rewriting

        if self._host.name == "codex":
            nests = rewriting.must_nest_in_codex(self._event)
            if nests is None:
                return _OTHER_CODEX_SANDBOX
            self._nests = nests
        return rewriting.start_up_obstacle(self._invocation.parent)

    def _plan(self, decision: Decision, *, nested: bool) -> Any:
        from sayso.sandbox.plans import prepare

        owner = processes.host_above(self._invocation.parent)
        # Claude's shell starts by reading its copy of the person's functions and aliases.
        saved = [] if self._rewrites else [f"{settings_folder(self._host)}/shell-snapshots"]
        readable = list(filter(os.path.isdir, saved))
        return prepare(decision, owner_pid=owner, readable=readable, nested=nested)

    def _keep_for_news(self, obstacle: str | None) -> None:
        """For an event on which every host shows a message."""
        is_known = obstacle is None or obstacle == self._notes.get(self._untold, str)
        if not (is_known or self._notes.get(("told", self._host.name, obstacle), bool)):
            self._notes.put(self._untold, obstacle)

    def _give_up(self, obstacle: str) -> None:
        """For the rest of the session. That is news each time."""
        self._notes.put(self._given_up, obstacle)
        self._notes.put(self._untold, obstacle)
