"""`borso import` from each source, beside a bare pipeline that stores nothing.

    python -m benchmarks.import_speed [COLLECTION]

Both are timed from the start of their process to its end.
"""

import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import heading, median, row


def decode_and_encode(path):
    from borso.descriptors.presets import DEFAULT, Recipe, load
    from borso.imaging.previews import make_preview

    return load(Recipe(DEFAULT)).encode(make_preview(path).pixels)


def bare_pipeline(folder):
    with multiprocessing.get_context("spawn").Pool() as pool:
        pool.map(decode_and_encode, sorted(Path(folder).iterdir()), chunksize=8)


def measure(collection="monuments"):
    from benchmarks.service import COLLECTIONS, borso
    from borso.archive.isolation import ONE_THREAD

    source = COLLECTIONS / collection
    folder, count = source / "images", len(list((source / "images").iterdir()))
    decode_and_encode(next(folder.iterdir()))  # compiles, if this is the first run
    script = f"from {__spec__.name} import bare_pipeline; bare_pipeline({str(folder)!r})"
    command, environment = [sys.executable, "-c", script], os.environ | ONE_THREAD
    bare = median(lambda _: subprocess.run(command, env=environment, check=True), 3)
    heading(f"Importing `{collection}`, {count:,} images")
    with tempfile.TemporaryDirectory() as scratch:
        zipped = shutil.make_archive(f"{scratch}/images", "zip", folder)
        sources = {"Folder": folder, "ZIP": zipped, "CSV with paths": source / "labels.csv"}
        for name, path in sources.items():
            runs = 3 if name == "Folder" else 1
            seconds = median(
                lambda n, s=path, d=name: borso(f"{scratch}/{d}{n}", "import", s), runs
            )
            row(f"{name}: {count / seconds:.0f} a second", seconds, bare, "decoding and encoding")
        again = median(lambda _: borso(f"{scratch}/Folder0", "import", folder), 3)
        opening = median(lambda _: borso(f"{scratch}/Folder0", "keys", "list"), 3)
        row("The folder again", again, opening, "opening the archive")


if __name__ == "__main__":
    measure(*sys.argv[1:])
