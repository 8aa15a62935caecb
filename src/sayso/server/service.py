"""One running server: its project, and what it keeps an eye on in the background."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress

from sayso.base.warn import warn
from sayso.gate.engine.changes import Changes
from sayso.gate.engine.engine import Engine
from sayso.gate.engine.remote_calls import RemoteCalls
from sayso.gate.home import Home
from sayso.gate.oidc import Oidc
from sayso.gate.project import Project
from sayso.server.group_commit import GroupCommit
from sayso.server.metrics import Metrics
from sayso.server.policy_reload import ReloadingPolicy
from sayso.server.settings import Settings
from sayso.server.webhook import Webhook
from sayso.server.workers import Workers

_POLICY_PAUSE = 0.5
_WATCH_PAUSE = 0.05
_WEBHOOK_PAUSE = 0.25
_PAUSE_AFTER_FAILURE = 2.0


class Service:
    def __init__(self, project: Project, settings: Settings, oidc: Oidc | None = None) -> None:
        self.project = project
        self.home = Home.of(project)
        self.settings = settings
        self.oidc = oidc
        self.policy = project.source = ReloadingPolicy(project)
        self.engine = Engine(project, settings.most_open_requests)
        self.metrics = Metrics()
        self.metrics.policy_stale.set_function(lambda: bool(self.policy.problem))
        self.calls = RemoteCalls(self.engine)
        self.groups = GroupCommit(self.calls.write, self.metrics)
        self.workers = Workers()
        self._webhook = Webhook(project, settings, self.metrics) if settings.webhook_url else None
        self.next_change = asyncio.Event()
        """Take it before looking at the store, so that no change falls in between."""
        self._changes = Changes(project)
        self._stopped = threading.Event()

    @property
    def stopping(self) -> bool:
        """Whoever waits or streams should finish now."""
        return self._stopped.is_set()

    def stop(self) -> None:
        self._stopped.set()
        self._announce()

    async def changed(self, timeout: float, change: asyncio.Event | None = None) -> None:
        """Returns when a request opens or closes or a run ends, on any replica, or on time-out."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await (change or self.next_change).wait()

    def start(self) -> None:
        loop = asyncio.get_running_loop()
        self._repeat(self.policy.refresh, _POLICY_PAUSE)
        self._repeat(lambda: self._watch(loop), _WATCH_PAUSE)
        if self._webhook:
            self._repeat(self._webhook.announce_due, _WEBHOOK_PAUSE)

    def _repeat(self, chore: Callable[[], None], pause: float) -> None:
        def keep_doing() -> None:
            while not self._stopped.wait(pause):
                try:
                    chore()
                except Exception as error:
                    if not self._stopped.is_set():
                        warn(str(error))
                    self._stopped.wait(_PAUSE_AFTER_FAILURE)

        threading.Thread(target=keep_doing, daemon=True).start()

    def _watch(self, loop: asyncio.AbstractEventLoop) -> None:
        if self._changes.look():
            self.metrics.open_requests.set(self._changes.open_requests)
            loop.call_soon_threadsafe(self._announce)
        self._changes.wait(1.0)

    def _announce(self) -> None:
        change, self.next_change = self.next_change, asyncio.Event()
        change.set()
