"""Each feature over HTTP, in the pages and as a command, in a small and a larger archive.

python -m benchmarks.features [COLLECTION ...]
"""

import json
import sqlite3
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyvips

from benchmarks import commands, pages
from benchmarks.browser import CHROMIUM
from benchmarks.service import COLLECTIONS, borso, serving, settle
from benchmarks.timing import heading, row, times
from benchmarks.workbench import Bench
from borso.archive.descriptors import choose_descriptor, encoder_of
from borso.archive.opening import open_archive
from borso.archive.settings import Settings
from borso.descriptors.gaussian import symmetric_kl
from borso.descriptors.presets import DEFAULT, Recipe, load
from borso.imaging.previews import make_preview, read_preview

# For each collection: the column that becomes tags, and a keyword.
ARCHIVES = {"paintings": ("period", "canvas"), "architecture": ("label", "dome")}
MOST_FOR_MODELS = 1000  # siglip2 would take a quarter of an hour over the larger archive


def searching(b, column, keyword):
    details = b.blobs("details", 200)
    b.post_picture("/search", 0, metric="skl")
    for metric, extra, floor_is in [
        ({}, lambda _: None, "decoding, encoding, FAISS"),
        ({"metric": "cosine"}, lambda _: b.products(100), "plus reading and scoring 100 vectors"),
        ({"metric": "skl"}, lambda e: symmetric_kl(e.detail, details), "plus 200 divergences"),
    ]:
        b.row(
            f"Search by upload{''.join(f', {name}' for name in metric.values())}",
            lambda n, metric=metric: b.post_picture("/search", n, **metric),
            lambda n, extra=extra: extra(b.encode_and_find(n)),
            floor_is,
        )
    b.row(
        "Search by stored image", lambda n: b.get(f"/images/{b.ids[n]}/similar"), b.nearest, "FAISS"
    )
    b.row(
        "... by three, and against one",
        lambda n: b.get("/search", like=b.ids[n : n + 3], unlike=b.ids[n + 3]),
        lambda n: [b.nearest(n + k) for k in range(4)],
        "FAISS for each",
    )
    b.row(
        "... by a region of it",
        lambda n: b.get(f"/images/{b.ids[n]}/similar", region="10,10,100,100"),
        lambda n: load(Recipe(DEFAULT)).encode(make_preview(b.files[n]).pixels[10:110, 10:110]),
        "decoding, encoding",
    )
    scan = f"SELECT * FROM images WHERE metadata LIKE '%{keyword}%'"
    b.row(
        "... with a keyword",
        lambda n: b.get(f"/images/{b.ids[n]}/similar", q=keyword),
        lambda n: (b.nearest(n), b.sql.execute(scan).fetchall()),
        "FAISS and an SQL scan",
    )
    b.row(
        "Keyword search, 100 images",
        lambda _: b.get("/images", q=keyword),
        lambda _: json.dumps(b.sql.execute(f"{scan} LIMIT 100").fetchall()),
        "an SQL scan, as JSON",
    )
    grouping = f"SELECT json_extract(metadata, '$.{column}'), count(*) FROM images GROUP BY 1"
    b.row(
        "Facets of all fields, not remembered",
        lambda n: b.get("/facets", limit=20 + n),
        lambda _: b.sql.execute(grouping).fetchall(),
        "one field's GROUP BY",
    )
    b.row(
        "Thumbnail",
        lambda n: b.get(f"/images/{b.ids[n]}/thumbnail"),
        lambda n: pyvips.Image.thumbnail(str(b.files[n]), 320, size="down").jpegsave_buffer(),
        "libvips",
    )


def tagging(b):
    plain = sqlite3.connect(b.data / "plain.db")
    plain.execute("PRAGMA journal_mode=WAL")
    plain.execute("CREATE TABLE tags (image, concept, author, PRIMARY KEY (image, concept))")

    def insert(concept, ids):
        with plain:
            plain.executemany("INSERT INTO tags VALUES (?, ?, 'a')", [(i, concept) for i in ids])

    def tag_many(number):
        decisions = [
            {"image": i, "concept": "all", "present": number % 2 == 0} for i in b.ids[:1000]
        ]
        b.client.post("/tags", json={"decisions": decisions}).raise_for_status()

    def train(_):
        job = b.client.post("/concepts/train").raise_for_status().json()
        while not b.get(f"/jobs/{job['id']}").json()["finished_at"]:
            time.sleep(0.02)

    b.row("Training, a worker's first", train, b.gram, "the vectors' Gram matrix", runs=1)
    b.row("Training", train, b.gram, "the same", runs=3)
    b.row("Prediction", lambda n: b.post_picture("/predict", n), b.encode_and_find, "encoding")
    concept = b.get("/concepts").json()["items"][0]["id"]
    b.row(
        "Review queue, 50 images",
        lambda _: b.get(f"/concepts/{concept}/review", limit=50),
        lambda n: (b.codes @ b.codes[n], b.products(50)),
        "scoring the codes and 50 vectors",
    )
    b.row(
        "One tag",
        lambda n: b.client.put(f"/images/{b.ids[n]}/tags/one", json={"present": True}),
        lambda n: insert("one", [n]),
        "an INSERT and a commit",
    )
    many = len(b.ids[:1000])
    b.row(f"{many:,} tags", tag_many, lambda n: insert(n, range(many)), "the same", runs=5)
    settle(b.client)


def whole_archive(b):
    def duplicates(_):
        while b.get("/duplicates").json()["unexamined"]:
            pass

    def neighbours(_):
        return b.index.search(b.codes, 16)

    def previews(_):
        for path in b.data.glob("previews/*/*"):
            read_preview(path.read_bytes(), grey=True)
        return neighbours(_)

    b.row("Duplicates, first time", duplicates, previews, "neighbours, decoding previews", runs=1)
    b.row("Map, first time", lambda _: b.get("/map"), neighbours, "neighbours", runs=1)
    b.row(
        "CSV export with suggestions",
        lambda _: b.get("/export", format="csv"),
        b.write_csv,
        "writing the rows, scoring every vector",
        runs=3,
    )


def with_models(b):
    """The searches that need a descriptor of their own."""
    for name in ("keypoints", "siglip2"):
        borso(b.data, "descriptors", "add", name)
    with open_archive(Settings(data=b.data)) as archive, archive.database.read() as connection:
        keypoints, siglip = (
            encoder_of(archive, choose_descriptor(archive, connection, name))
            for name in ("keypoints", "siglip2")
        )

    def encoding(encoder):
        return lambda n: encoder.encode(make_preview(b.files[n]).pixels)

    b.row(
        "Same picture",
        lambda n: b.post_picture("/search", n, match="same"),
        encoding(keypoints),
        "decoding, finding keypoints",
    )
    b.row(
        "Search by words",
        lambda n: b.get("/search", text=f"{n} ships"),
        lambda n: (siglip.encode_text([f"{n} boats"]), b.nearest(n)),
        "encoding, FAISS",
    )
    b.row(
        "Search by upload, `siglip2`",
        lambda n: b.post_picture("/search", n),
        encoding(siglip),
        "decoding, encoding",
    )
    for name in ("keypoints", "siglip2"):
        borso(b.data, "descriptors", "remove", name)
    settle(b.client)


def during_an_import(b):
    def p95():
        return np.percentile(times(lambda n: b.post_picture("/search", n), 100), 95)

    idle = p95()
    b.client.post("/imports", json={"source": str(COLLECTIONS / "objects")}).raise_for_status()
    time.sleep(2)
    busy = p95()
    still = "" if b.get("/status").json()["pending_encodings"] else " (which ended first)"
    row(f"Search during an import{still}, p95", busy, idle, "p95 when idle")


def measure(*collections):
    for collection in collections or ARCHIVES:
        column, keyword = ARCHIVES[collection]
        source = COLLECTIONS / collection
        with tempfile.TemporaryDirectory() as scratch:
            data = Path(scratch) / "data"
            borso(data, "import", source / "labels.csv", "--tag-column", column)
            with serving(data, import_roots=COLLECTIONS) as client:
                settle(client)
                bench = Bench(client, data, sorted((source / "images").iterdir()))
                heading(f"`{collection}`, {len(bench.ids):,} images")
                searching(bench, column, keyword)
                tagging(bench)
                whole_archive(bench)
                if CHROMIUM:
                    pages.measure(bench, keyword)
                commands.measure(bench)
                if len(bench.ids) <= MOST_FOR_MODELS:
                    with_models(bench)
                during_an_import(bench)


if __name__ == "__main__":
    measure(*sys.argv[1:])
