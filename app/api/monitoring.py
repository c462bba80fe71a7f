"""What an operator's tools ask."""

from fastapi import FastAPI


def add_monitoring(app: FastAPI) -> None:
    @app.get("/healthz", tags=["monitoring"])
    async def health() -> dict[str, str]:
        return {"status": "ok"}
