"""`borso import` from each source, beside a bare pipeline that stores nothing.

    python -m benchmarks.import_speed [COLLECTION]

Both are timed from the start of their process to its end.
"""

import json
import multiprocessing
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import quote

from benchmarks.timing import heading, median, row


def decode_and_encode(path):
    from borso.descriptors.presets import DEFAULT, Recipe, load
    from borso.imaging.previews import make_preview

    return load(Recipe(DEFAULT)).encode(make_preview(path).pixels)


def bare_pipeline(folder):
    with multiprocessing.get_context("spawn").Pool() as pool:
        pool.map(decode_and_encode, sorted(Path(folder).iterdir()), chunksize=8)


@contextmanager
def published(folder, scratch):
    """Yield the address of a web server with the pictures, a sheet of them and a manifest."""
    (root := scratch / "site").mkdir()
    (root / "images").symlink_to(folder)
    command = [sys.executable, "-u", "-m", "http.server", "-b", "127.0.0.1", "-d", root, "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            site = re.search(r"http://[\d.]+:\d+", server.stdout.readline().decode()).group()
            urls = [f"{site}/images/{quote(path.name)}" for path in sorted(folder.iterdir())]
            (root / "urls.csv").write_text("\n".join(["url", *urls]))
            canvases = [
                {
                    "@id": f"{url}/canvas",
                    "images": [{"resource": {"@id": url, "format": "image/jpeg"}}],
                }
                for url in urls
            ]
            manifest = {"@id": site, "@type": "sc:Manifest", "sequences": [{"canvases": canvases}]}
            (root / "manifest.json").write_text(json.dumps(manifest))
            yield site
        finally:
            server.terminate()


def measure(collection="monuments"):
    from benchmarks.service import COLLECTIONS, borso
    from borso.archive.isolation import ONE_THREAD

    source = COLLECTIONS / collection
    folder, count = source / "images", len(list((source / "images").iterdir()))
    decode_and_encode(next(folder.iterdir()))  # compiles, if this is the first run
    script = f"from {__spec__.name} import bare_pipeline; bare_pipeline({str(folder)!r})"
    command, environment = [sys.executable, "-c", script], os.environ | ONE_THREAD
    bare = median(lambda _: subprocess.run(command, env=environment, check=True), 3)

    def whole_import(path, data, run):
        report = json.loads(borso(f"{data}{run}", "import", path, "--json", import_rate=1000))
        assert report["added"] == count, report

    heading(f"Importing `{collection}`, {count:,} images")
    with tempfile.TemporaryDirectory() as scratch, published(folder, Path(scratch)) as site:
        zipped = shutil.make_archive(f"{scratch}/images", "zip", folder)
        sources = {"Folder": folder, "ZIP": zipped, "CSV with paths": source / "labels.csv"}
        sources |= {"CSV with URLs": f"{site}/urls.csv", "IIIF": f"{site}/manifest.json"}
        for name, path in sources.items():
            runs = 3 if name == "Folder" else 1
            seconds = median(partial(whole_import, path, f"{scratch}/{name}"), runs)
            row(f"{name}: {count / seconds:.0f} a second", seconds, bare, "decoding and encoding")
        again = median(lambda _: borso(f"{scratch}/Folder0", "import", folder), 3)
        opening = median(lambda _: borso(f"{scratch}/Folder0", "keys", "list"), 3)
        row("The folder again", again, opening, "opening the archive")


if __name__ == "__main__":
    measure(*sys.argv[1:])
