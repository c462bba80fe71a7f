"""What an operator's tools ask: health, readiness, metrics, and a log line for each request."""

import logging
import shutil
import time
from collections import Counter as Tally
from collections.abc import Iterator
from contextlib import suppress
from http import HTTPMethod
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import FastAPI, Response, Security
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.api import problems
from borso.archive.archive import Archive
from borso.archive.keys import caller_with_key
from borso.archive.readiness import confirm_ready
from borso.archive.status import archive_status
from borso.catalog.columns import now
from borso.errors import Unauthenticated, Unavailable

log = logging.getLogger("app.requests")

_PROBES = ("/healthz", "/readyz", "/metrics")
_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
_HUNG_UP = 499  # as nginx records it

Credentials = Annotated[HTTPAuthorizationCredentials | None, Security(HTTPBearer(auto_error=False))]


class Observer:
    """Counts, times and logs requests. Query strings and headers are never recorded."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        labels = ["method", "route"]
        self._answers = Counter(
            "borso_requests", "Requests answered.", [*labels, "status"], registry=registry
        )
        self._seconds = Histogram(
            "borso_request_seconds", "Time to answer.", labels, registry=registry, buckets=_SECONDS
        )
        self._open = Gauge("borso_requests_in_progress", "Requests in hand.", registry=registry)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in _PROBES:
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), _HUNG_UP

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            with self._open.track_inprogress():
                await self._app(scope, receive, noting_status)
        except Exception:
            status = 500
            raise
        finally:
            self._record(scope, status, time.perf_counter() - started)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        # Labels come from fixed sets, or a caller could make the metrics grow without end.
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        route = getattr(scope.get("route"), "name", "none")
        self._answers.labels(method, route, status).inc()
        self._seconds.labels(method, route).observe(seconds)
        if log.isEnabledFor(logging.INFO):
            caller = scope.get("state", {}).get("caller")
            fields = {
                "method": method,
                "path": scope["path"],
                "route": route,
                "status": status,
                "milliseconds": round(seconds * 1000, 1),
                "caller": caller and caller.name,
                "address": (scope.get("client") or [None])[0],
            }
            log.info("request", extra={"fields": fields})


class ArchiveGauges(Collector):
    """Read at each scrape, so every API process reports the same."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive

    def collect(self) -> Iterator[GaugeMetricFamily]:
        free = shutil.disk_usage(self._archive.folder).free
        yield GaugeMetricFamily("borso_disk_free_bytes", "On the data folder's disk.", free)
        status = None
        with suppress(Unavailable):
            status = archive_status(self._archive)
        yield GaugeMetricFamily("borso_database_up", "1 if it answers.", status is not None)
        if status is None:
            return
        images = GaugeMetricFamily("borso_images", "Outside the trash.", labels=["status"])
        for name, count in vars(status.images).items():
            images.add_metric([name], count)
        jobs = GaugeMetricFamily("borso_jobs", "Not yet ended.", labels=["kind", "state"])
        for pair, count in Tally((job.kind, job.state) for job in status.jobs).items():
            jobs.add_metric(pair, count)
        yield from (images, jobs)
        pending = status.pending_encodings
        yield GaugeMetricFamily("borso_pending_encodings", "For all descriptors.", pending)
        waits = [(now() - job.created_at).total_seconds() for job in status.jobs]
        yield GaugeMetricFamily("borso_oldest_job_seconds", "Not yet ended.", max(waits, default=0))


def add_monitoring(app: FastAPI) -> None:
    archive: Archive = app.state.archive
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(ArchiveGauges(archive))
    app.add_middleware(Observer, registry=registry)
    # Threads of their own, so that probes do not queue behind searches, nor take searches' threads.
    probing, scraping = CapacityLimiter(1), CapacityLimiter(1)

    @app.get("/healthz", tags=["monitoring"])
    async def health() -> dict[str, str]:
        """The process is alive."""
        return {"status": "ok"}

    @app.get("/readyz", tags=["monitoring"], responses=problems.RESPONSES)
    async def readiness() -> dict[str, str]:
        """The database and the file store answer, and the search index is loaded."""
        await to_thread.run_sync(confirm_ready, archive, limiter=probing)
        return {"status": "ready"}

    @app.get(
        "/metrics",
        tags=["monitoring"],
        response_class=Response,
        responses={200: {"content": {"text/plain": {}}}, **problems.RESPONSES},
    )
    async def metrics(credentials: Credentials) -> Response:
        """For Prometheus. Any key will do."""
        if credentials is None:
            raise Unauthenticated("Metrics need a key: `Authorization: Bearer KEY`.")
        key = credentials.credentials
        await to_thread.run_sync(caller_with_key, archive, key, limiter=scraping)
        text = await to_thread.run_sync(generate_latest, registry, limiter=scraping)
        return Response(text, media_type=CONTENT_TYPE_LATEST)
