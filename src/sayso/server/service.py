"""One running server: its projects, and what it keeps an eye on in the background."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress

from sayso.base.errors import PolicyError
from sayso.base.warn import warn
from sayso.core.facts import Machine
from sayso.gate.engine.changes import Changes
from sayso.gate.home import Home
from sayso.gate.oidc import Oidc
from sayso.gate.project import Project
from sayso.gate.published import SERVER_RECORD, UnpublishedError
from sayso.server.metrics import Metrics
from sayso.server.policy_reload import ReloadingPolicy
from sayso.server.served import Served
from sayso.server.settings import Settings

_POLICY_PAUSE = 0.5
_WATCH_PAUSE = 0.05
_WEBHOOK_PAUSE = 0.25
_PAUSE_AFTER_FAILURE = 2.0


class Service:
    """It serves `project`, or every published project if that is only the record of sign-ins."""

    def __init__(self, project: Project, settings: Settings, oidc: Oidc | None = None) -> None:
        self.project = project
        self.home = Home.of(project)
        self.settings = settings
        self.oidc = oidc
        self.metrics = Metrics()
        self.metrics.policy_stale.set_function(lambda: self.policy_stale)
        self._served: dict[str, Served] = {}
        self._adding = threading.Lock()
        self._unloadable: set[str] = set()
        self._machine_for_rules: Callable[[], Machine] | None = None
        self.policy_file: ReloadingPolicy | None = None
        if not self.home.serves_published:
            self.policy_file = project.source = ReloadingPolicy(project)
            self._add(project)
        self.next_change = asyncio.Event()
        """Take it before looking at the store, so that no change falls in between."""
        self._changes = Changes(project)
        self._stopped = threading.Event()

    def served(self, name: str) -> Served | None:
        """It may read the store: a project is served from the moment that it is published."""
        if name not in self._served and self.home.serves_published and name != SERVER_RECORD:
            with suppress(UnpublishedError):
                self._add(self.home.published(name))
        return self._served.get(name)

    def judge_rules_on(self, machine: Callable[[], Machine]) -> None:
        """In every project, so that no caller learns of this machine's files through a rule."""
        with self._adding:
            self._machine_for_rules = machine
            for served in self._served.values():
                served.project.machine_for_rules = machine

    @property
    def policy_stale(self) -> bool:
        return bool(self.policy_file.problem if self.policy_file else self._unloadable)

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
        self._repeat(
            self.policy_file.refresh if self.policy_file else self.load_published, _POLICY_PAUSE
        )
        self._repeat(lambda: self._watch(loop), _WATCH_PAUSE)
        if self.settings.webhook_url:
            self._repeat(self._send_webhooks, _WEBHOOK_PAUSE)

    def load_published(self) -> None:
        """So that calls seldom wait for a compile. Each still reads which version is in force."""
        for project in self.home.serves():
            self.served(project.name)
            try:
                project.policy()
                self._unloadable.discard(project.name)
            except PolicyError as error:
                if project.name not in self._unloadable:
                    warn(f"every call of {project.name} is refused until a new version: {error}")
                self._unloadable.add(project.name)

    def _add(self, project: Project) -> None:
        with self._adding:
            if project.name not in self._served:
                project.machine_for_rules = self._machine_for_rules or project.machine_for_rules
                self._served[project.name] = Served(project, self.settings, self.metrics)

    def _send_webhooks(self) -> None:
        for served in [*self._served.values()]:
            if served.webhook:
                served.webhook.announce_due()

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
