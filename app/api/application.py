"""Puts the routes, the pages and the middleware together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from anyio import to_thread
from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline

from app.api import (
    access,
    catalogue,
    concepts,
    descriptors,
    explore,
    exports,
    images,
    imports,
    jobs,
    predictions,
    problems,
    regions,
    search,
    tags,
    thumbnails,
    trash,
)
from app.api.gate import PREFIX, Gate
from app.api.headers import SafeHeaders
from app.api.monitoring import add_monitoring
from app.web.pages import add_pages
from borso.archive.archive import Archive

ROUTERS = [
    subject.router
    for subject in (
        *(search, explore, images, thumbnails, regions, trash, tags, concepts, predictions),
        *(catalogue, imports, exports, jobs, descriptors, access),
    )
]
_THREADS = 24  # requests beyond these wait; each thread may hold a connection and a picture


@asynccontextmanager
async def _lifespan(_: FastAPI) -> AsyncIterator[None]:
    to_thread.current_default_thread_limiter().total_tokens = _THREADS
    yield


def create_app(archive: Archive) -> FastAPI:
    app = FastAPIOffline(
        title="Borso",
        summary="Image search and concept tagging for museums, libraries and archives.",
        version=version("borso"),
        lifespan=_lifespan,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.archive = archive
    problems.answer_errors(app)
    for router in ROUTERS:
        app.include_router(router, prefix=PREFIX, responses=problems.RESPONSES)
    app.add_middleware(Gate, archive=archive)
    app.add_middleware(SafeHeaders)
    if archive.settings.allowed_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=[origin.rstrip("/") for origin in archive.settings.allowed_origins],
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization"],
            expose_headers=["Retry-After"],
        )
    add_monitoring(app)
    add_pages(app)
    return app
