"""`make bench`: every feature through the interface that people use, beside its floor.

    python -m benchmarks.overview [imports] [start] [features] [peers]

A REST row's floor is one trivial authenticated request plus the bare operation.
"""

import os
import subprocess
import sys
import tempfile

from benchmarks import features, import_speed
from benchmarks.service import BORSO, COLLECTIONS, borso, serving
from benchmarks.timing import heading, median, row

PEERS = ("mgd_speed", "sgd_speed", "dictionary_speed", "large_scans", "catalogue_import")
LIBRARIES = "import fastapi, uvicorn, sqlalchemy, alembic.command, faiss, numba, cv2, pyvips"


def python(script):
    return median(lambda _: subprocess.run([sys.executable, "-c", script], check=True), 5)


def start():
    picture = min((COLLECTIONS / "paintings" / "images").iterdir())
    heading("Starting")
    show_help = [*BORSO, "--help"]
    seconds = median(lambda _: subprocess.run(show_help, capture_output=True, check=True), 5)
    row("`borso --help`", seconds, python("import typer.rich_utils"), "importing Typer and Rich")
    with tempfile.TemporaryDirectory() as data:
        borso(data, "import", picture.parent)

        def until(step):
            def timed():
                with serving(data) as client:
                    step(client)
                    yield

            runs = []
            for _ in range(3):
                running = timed()
                runs.append(median(lambda _, running=running: next(running), 1))
                running.close()
            return sorted(runs)[1]

        def search(client):
            client.post("/search", files={"file": picture.read_bytes()}).raise_for_status()

        floor = python(LIBRARIES)
        row(
            "`borso serve` to its first answer", until(lambda _: None), floor, "importing libraries"
        )
        row("... to its first search", until(search), floor, "the same")
        seconds = median(lambda _: borso(data, "search", picture), 3)
        row("`borso search`", seconds, floor, "the same")
        os.environ["NUMBA_CACHE_DIR"] = f"{data}/never-compiled"
        with serving(data) as client:
            seconds = median(lambda _: search(client), 1)
        del os.environ["NUMBA_CACHE_DIR"]
        row("The first search after an install", seconds, floor, "the same")


def peers():
    for name in PEERS:
        print(f"\npython -m benchmarks.{name}", flush=True)
        subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)


PARTS = {
    "imports": import_speed.measure,
    "start": start,
    "features": features.measure,
    "peers": peers,
}

if __name__ == "__main__":
    if not COLLECTIONS.is_dir():
        sys.exit("The benchmarks need the real collections in ../shared.")
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
