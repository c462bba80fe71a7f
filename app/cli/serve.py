"""`borso serve` and `borso worker`."""

import os
import signal
import sys
import threading
from pathlib import Path
from typing import Annotated

import typer

from app.cli.terminal import opened_archive

commands = typer.Typer()


@commands.command()
def serve(
    folder: Annotated[
        Path | None,
        typer.Argument(exists=True, file_okay=False, resolve_path=True, help="Images to import."),
    ] = None,
    host: Annotated[str | None, typer.Option(show_default="127.0.0.1")] = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, show_default="8000")] = None,
    worker: Annotated[bool, typer.Option(help="Run the indexer too.")] = True,
) -> None:
    """Serve the API and the pages, run the indexer, and import FOLDER."""
    inherited = dict(os.environ)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # requests already run side by side
    from app.server import run_server

    with opened_archive(host=host, port=port) as archive:
        run_server(archive, folder, worker_environment=inherited if worker else None)


@commands.command()
def worker(
    attached: Annotated[bool, typer.Option(hidden=True, help="Stop when input closes.")] = False,
) -> None:
    """Run the indexer alone. If another is active, stand by to take over."""
    from app.logs import configure_logging
    from indexer.worker import Worker

    if attached:
        os.nice(10)  # searches go first
    with opened_archive() as archive:
        configure_logging(archive.settings.log_format)
        indexer = Worker(archive)
        for signal_number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(signal_number, lambda *_: indexer.stop())

        def stop_with_parent() -> None:
            os.read(sys.stdin.fileno(), 1)
            indexer.stop()

        if attached:
            threading.Thread(target=stop_with_parent, daemon=True).start()
        indexer.run()
