"""Serves the pages."""

import mimetypes
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from app.api.dependencies import TheArchive
from app.api.gate import SESSION_COOKIE

STATIC = Path(__file__).with_name("static")


def add_pages(app: FastAPI) -> None:
    # Browsers refuse a module under the type that some systems register for it.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/static", StaticFiles(directory=STATIC))

    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(STATIC / "index.html")

    @app.get("/entrance", include_in_schema=False)
    async def entrance(archive: TheArchive, request: Request) -> dict[str, bool]:
        """Scripts cannot see the cookie, and would otherwise begin with a request that fails."""
        return {"locked": not archive.settings.visitors and SESSION_COOKIE not in request.cookies}
