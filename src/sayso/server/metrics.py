"""What Prometheus may scrape. No label holds a name, or anything that a caller chose."""

from functools import cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)


class Metrics:
    def __init__(self) -> None:
        registry = self.registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        decisions = Counter(
            "sayso_decisions", "Recorded decisions.", ["verdict", "reason"], registry=registry
        )
        self.decisions = cache(decisions.labels)
        self.decision_seconds = Histogram(
            "sayso_decision_seconds",
            "Time to decide a call and sync its record.",
            buckets=_SECONDS,
            registry=registry,
        )
        self.commits = Counter(
            "sayso_commits", "Groups of decisions that were synced together.", registry=registry
        )
        self.problems = Counter(
            "sayso_api_errors", "API requests that got an error.", ["status"], registry=registry
        )
        self.webhooks = Counter(
            "sayso_webhooks", "Attempts to announce a request.", ["outcome"], registry=registry
        )
        self.open_requests = Gauge(
            "sayso_open_requests", "Requests that wait for a person.", registry=registry
        )
        self.policy_stale = Gauge(
            "sayso_policy_stale", "1 while the policy on disk does not load.", registry=registry
        )
