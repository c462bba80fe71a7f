"""Searching, tagging and exporting over HTTP, in a small and a larger archive.

python -m benchmarks.features [COLLECTION ...]
"""

import csv
import io
import json
import shutil
import sqlite3
import sys
import tempfile
import time
from pathlib import Path

import faiss
import numpy as np
import pyvips
from threadpoolctl import threadpool_limits

from benchmarks.browser import CHROMIUM, DESKTOP, chromium, sign_in
from benchmarks.import_speed import decode_and_encode
from benchmarks.service import COLLECTIONS, all_images, borso, serving, settle
from benchmarks.timing import heading, median, row, times
from borso.descriptors.gaussian import symmetric_kl

# For each collection: the column that becomes tags, and a keyword.
ARCHIVES = {"paintings": ("period", "canvas"), "architecture": ("label", "dome")}


class Bench:
    """A served archive, and the same data for the bare operations."""

    def __init__(self, client, data, files):
        self.client, self.data, self.files = client, data, files
        self.images = list(all_images(client))
        self.ids = [image["id"] for image in self.images]
        self.sql = sqlite3.connect(f"file:{data}/borso.db?mode=ro", uri=True)
        self.codes = np.random.default_rng(0).random((len(self.ids), 256), np.float32)
        self.index = faiss.IndexFlatIP(256)
        self.index.add(self.codes)
        self.request = median(lambda _: self.get("/session"), 101)

    def get(self, path, **parameters):
        return self.client.get(path, params=parameters).raise_for_status()

    def post_picture(self, path, number, **parameters):
        files = {"file": self.files[number].read_bytes()}
        self.client.post(path, files=files, params=parameters).raise_for_status()

    def blobs(self, table, count):
        return [data for (data,) in self.sql.execute(f"SELECT data FROM {table} LIMIT {count}")]

    def products(self, count):
        rows = np.frombuffer(b"".join(self.blobs("vectors", count)), np.uint16)
        rows = rows.reshape(-1, len(rows) // min(count, len(self.ids))).astype(np.float32)
        return rows @ rows[0]

    def row(self, name, work, floor, floor_is, runs=21):
        with threadpool_limits(1 if runs > 1 else None):
            bare = median(floor, runs)
        row(name, median(work, runs), self.request + bare, floor_is)

    def nearest(self, number):
        return self.index.search(self.codes[number : number + 1], 20)

    def encode_and_find(self, number):
        self.nearest(number)
        return decode_and_encode(self.files[number])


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

    def gram(_):
        rows = np.frombuffer(b"".join(b.blobs("vectors", len(b.ids))), np.float16)
        rows = rows.reshape(len(b.ids), -1).astype(np.float32)
        return rows @ rows.T

    b.row("Training", train, gram, "reading the vectors, and their Gram matrix", runs=1)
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

    def write_csv(_):
        csv.writer(io.StringIO()).writerows(b.sql.execute("SELECT * FROM images"))
        b.products(len(b.ids))

    def copy(_):
        shutil.copytree(b.data, b.data.with_name("copy"))

    b.row("Duplicates, first time", duplicates, neighbours, "every image's neighbours", runs=1)
    b.row("Map, first time", lambda _: b.get("/map"), neighbours, "the same", runs=1)
    b.row(
        "CSV export with suggestions",
        lambda _: b.get("/export", format="csv"),
        write_csv,
        "writing the rows, scoring every vector",
        runs=3,
    )
    backup = b.data.with_name("backup")
    b.row("`borso backup`", lambda _: borso(b.data, "backup", backup), copy, "`cp -r`", runs=1)


def in_a_browser(b):
    loaded = "[...document.images].filter(i => i.naturalWidth).length >= 12"
    with chromium() as browser:
        context = browser.new_context(viewport=DESKTOP)
        sign_in(context, b.client.url)
        page = context.new_page()

        def show(_):
            page.goto(b.client.url)
            deadline = time.monotonic() + 30
            while not page.evaluate(loaded):
                assert time.monotonic() < deadline, "the pictures did not load"

        def bare(_):
            page.goto(f"{b.client.url}/healthz")
            for image_id in b.ids[:12]:
                b.get(f"/images/{image_id}/thumbnail")

        b.row("First page, to 12 pictures", show, bare, "a blank page and 12 thumbnails", runs=5)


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
                    in_a_browser(bench)
                during_an_import(bench)


if __name__ == "__main__":
    measure(*sys.argv[1:])
