"""What `/metrics` tells Prometheus. No label's value comes from a request."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from latentia.models.base.serving import state
from latentia.server.served import ServedModel

_SECONDS = 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 1, 5


class Metrics:
    def __init__(self, served: ServedModel) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Histogram(
            "latentia_request_seconds",
            "Time from a request's headers to its answer.",
            ["route", "status"],
            buckets=_SECONDS,
            registry=registry,
        )
        self.events = Counter(
            "latentia_events", "Events that were acknowledged.", ["outcome"], registry=registry
        )
        self.tasks = Counter(
            "latentia_tasks", "Periodic saves and refits.", ["task", "outcome"], registry=registry
        )
        for name, meaning, read in (
            ("users", "Users that the model knows.", lambda: len(state(served.model).users)),
            ("items", "Items that the model knows.", lambda: len(state(served.model).items)),
            ("unsaved_changes", "Changes that only the journal has.", lambda: served.unsaved),
        ):
            Gauge(f"latentia_{name}", meaning, registry=registry).set_function(read)
