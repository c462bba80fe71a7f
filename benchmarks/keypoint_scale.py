"""The keypoint index's memory and speed among many made-up pictures.

    python -m benchmarks.keypoint_scale [--pictures 100000]

The made-up pictures have the words and poses of real photographs' keypoints, and are otherwise
random. Details of a few real paintings are looked for among them.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.same_picture import PAINTINGS, detail
from benchmarks.service import COLLECTIONS, labels
from borso.descriptors import presets
from borso.descriptors.contract import Preparation
from borso.descriptors.keypoints import MOST, unpack_points
from borso.imaging.previews import make_preview
from borso.search.keypoint_index import KeypointIndex

BATCH = 1000


def points_of(encoder, path):
    return unpack_points(encoder.encode(make_preview(path).pixels).detail)


def fill(index, real, first, count, rng):
    for start in range(first, first + count, BATCH):
        points = real.take(rng.integers(len(real), size=BATCH * MOST))
        points["code"][:, 3:] = rng.integers(256, size=(len(points), 8), dtype=np.uint8)
        index.add(dict(enumerate(points.reshape(BATCH, MOST), start)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pictures", type=int, default=100_000)
    count, rng = parser.parse_args().pictures, np.random.default_rng(0)
    encoder = presets.load(presets.prepare("keypoints", Preparation(Path(), None, lambda *r: None)))
    photographs = [COLLECTIONS / "monuments" / row["file"] for row in labels("monuments")[:100]]
    real = np.concatenate([points_of(encoder, path) for path in photographs])
    paintings = [PAINTINGS / row["file"] for row in labels("paintings")[:30]]
    index = KeypointIndex.empty(encoder.vocabulary)
    index.add({number: points_of(encoder, path) for number, path in enumerate(paintings)})
    fill(index, real, len(paintings), count, rng)

    with tempfile.TemporaryFile() as file:
        index.write(file)
        size, before = file.tell(), psutil.Process().memory_info().rss
        started = time.perf_counter()
        loaded = KeypointIndex.read(file)
        loading = time.perf_counter() - started
    memory = psutil.Process().memory_info().rss - before
    print(f"{count:,} pictures: a snapshot of {size / 1e6:,.0f} MB loads in {loading:.1f} s")
    print(f"Memory: {memory / count / 1e3:.1f} KB a picture")

    firsts, seconds = [], []
    for number, path in enumerate(paintings):
        query = encoder.detect(make_preview(detail(path, rng)[0]).pixels)
        started = time.perf_counter()
        found = loaded.candidates(query.points, encoder.mirror(query).points, loaded.pictures)
        seconds.append(time.perf_counter() - started)
        firsts.append(found[0].picture_id == number)
    print(f"Votes: median {1000 * statistics.median(seconds):.0f} ms")
    print(f"The painting has the most votes for {sum(firsts)} of {len(firsts)} details")


if __name__ == "__main__":
    main()
