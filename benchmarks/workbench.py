"""A served archive, and the same data for the bare operations that are its floors."""

import csv
import io
import sqlite3

import faiss
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.import_speed import decode_and_encode
from benchmarks.service import all_images
from benchmarks.timing import median, row


class Bench:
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

    def vectors(self, count):
        """As integers, which NumPy widens at the speed of memory; the values do not matter."""
        blobs = self.blobs("vectors", count)
        return np.frombuffer(b"".join(blobs), np.uint16).reshape(len(blobs), -1).astype(np.float32)

    def products(self, count):
        rows = self.vectors(count)
        return rows @ rows[0]

    def row(self, name, work, floor, floor_is, runs=21):
        with threadpool_limits(1 if runs > 5 else None):  # long work has every core
            bare = median(floor, runs)
        row(name, median(work, runs), self.request + bare, floor_is)

    def nearest(self, number):
        return self.index.search(self.codes[number : number + 1], 20)

    def encode_and_find(self, number):
        self.nearest(number)
        return decode_and_encode(self.files[number])

    def gram(self, _):
        rows = self.vectors(len(self.ids))
        return rows @ rows.T

    def write_csv(self, _):
        csv.writer(io.StringIO()).writerows(self.sql.execute("SELECT * FROM images"))
        self.products(len(self.ids))
