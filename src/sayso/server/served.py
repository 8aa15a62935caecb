"""One project on a server. It shares no thread, queue or lock with another."""

from sayso.gate.engine.engine import Engine
from sayso.gate.engine.remote_calls import RemoteCalls
from sayso.gate.project import Project
from sayso.server.group_commit import GroupCommit
from sayso.server.metrics import Metrics
from sayso.server.rate_limits import RateLimits
from sayso.server.settings import Settings
from sayso.server.webhook import Webhook
from sayso.server.workers import Workers


class Served:
    def __init__(self, project: Project, settings: Settings, metrics: Metrics) -> None:
        self.project = project
        project.link_to = settings.link_to
        self.engine = Engine(project, settings.most_open_requests)
        self.calls = RemoteCalls(self.engine)
        self.groups = GroupCommit(self.calls.write, metrics)
        self.workers = Workers()
        self.rates = RateLimits(settings.most_per_second)
        self.webhook = Webhook(project, settings, metrics) if settings.webhook_url else None
