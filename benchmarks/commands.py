"""Starting, and each command from the start of its process to its end."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time

from benchmarks.service import BORSO, COLLECTIONS, borso, serving, settle
from benchmarks.timing import heading, median, row

CATALOGUE = "import typer, pydantic_settings, sqlalchemy, numpy, cv2, pyvips"
SEARCH = f"{CATALOGUE}, faiss, numba"
SERVER = f"{SEARCH}, fastapi, uvicorn"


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
            seconds = []
            for _ in range(3):
                started = time.perf_counter()
                with serving(data) as client:
                    step(client)
                    seconds.append(time.perf_counter() - started)  # stopping does not count
            return statistics.median(seconds)

        def search(client):
            client.post("/search", files={"file": picture.read_bytes()}).raise_for_status()

        floor = python(SERVER)
        row(
            "`borso serve` to its first answer", until(lambda _: None), floor, "importing libraries"
        )
        row("... to its first search", until(search), floor, "the same")
        os.environ["NUMBA_CACHE_DIR"] = f"{data}/never-compiled"
        with serving(data) as client:
            seconds = median(lambda _: search(client), 1)
        del os.environ["NUMBA_CACHE_DIR"]
        row("The first search after an install", seconds, floor, "the same")


def measure(b):
    """With the server running, as it would be."""
    opening, searching = python(CATALOGUE), python(SEARCH)

    def command(name, arguments, libraries, bare, floor_is):
        seconds = median(lambda n: borso(b.data, *name.split(), *arguments(n)), 3)
        row(f"`borso {name}`", seconds, libraries + median(bare, 3), f"libraries{floor_is}")

    def beside(name):
        return b.data.with_name(name)

    def copy(number):
        shutil.copytree(b.data, beside(f"copy{number}"))
        os.sync()

    def nothing(_):
        return []

    for name in ("search", "predict"):
        command(name, lambda n: [b.files[n]], searching, b.encode_and_find, ", encoding")
    command("concepts tag", lambda n: [f"concept {n}", *b.ids[:100]], opening, nothing, "")
    settle(b.client)
    command("train", nothing, searching, b.gram, ", the Gram matrix")
    command("duplicates", nothing, searching, nothing, "")
    command("export", lambda n: [beside(f"{n}.csv")], searching, b.write_csv, ", the CSV")
    command("backup", lambda n: [beside(f"backup{n}")], opening, copy, ", `cp -r`, `sync`")
