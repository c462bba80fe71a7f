"""Builds the large archives that benchmarks.scale measures.

    python -m benchmarks.scale_archives FOLDER [--crops 8] [NAME ...]

Real `mgd` descriptors are computed for crops and variants of the real collections. Past their
number, an image's vector is a blend of three of them: two of one source picture and one of any.
The `full` archives hold whole vectors; the `short` ones a fixed random projection to 768 values,
because a million whole ones would fill the disk. No archive has pictures or Gaussians.
"""

import argparse
import hashlib
import json
import time
from pathlib import Path

import cv2
import numpy as np
import sqlalchemy as sa

from benchmarks.service import COLLECTIONS, labels
from borso.archive import snapshots
from borso.archive.collections import ensure_collection
from borso.archive.descriptors import choose_descriptor
from borso.archive.entries import Entry, File, enter
from borso.archive.opening import open_archive
from borso.archive.settings import Settings
from borso.catalog.columns import among, insert_rows
from borso.catalog.database import next_revision
from borso.catalog.tables import encodings, images, pictures, vectors
from borso.descriptors.presets import DEFAULT, Recipe, load
from borso.search.exact import unit, widen

ARCHIVES = {
    "short-10k": 10_000,
    "short-100k": 100_000,
    "short-1m": 1_000_000,
    "full-100k": 100_000,
}
SHORT = 768
QUERIES = 200
BATCH = 5000
FILTERS = {
    "none": None,
    "half": ("side", "recto"),
    "a twentieth": ("century", "7"),
    "a thousandth": ("shelf", "7"),
    "five images": ("rarity", "unique"),
    "one subject": ("subject", "bronzes"),  # lies far from most queries
}


def sources():
    return [
        (COLLECTIONS / collection / row["file"], row.get("label") or collection)
        for collection in ("objects", "monuments", "paintings", "manuscript")
        for row in labels(collection)
    ]


def variant(pixels, rng):
    """A crop of a tenth to all of the area: turned, lit anew and sometimes mirrored."""
    height, width = pixels.shape[:2]
    size = (rng.uniform(0.3, 1, 2) * (width, height)).astype(int).clip(32)
    centre = rng.uniform(size / 2, np.maximum((width, height) - size / 2, size / 2))
    scale = min(1, 320 / np.sqrt(size.prod()))
    warp = cv2.getRotationMatrix2D(centre.tolist(), rng.normal(0, 5), scale)
    warp[:, 2] += scale * size / 2 - centre
    out = (scale * size).astype(int).tolist()
    crop = cv2.warpAffine(pixels, warp, out, borderMode=cv2.BORDER_REFLECT)
    lit = cv2.transform(crop, np.diag(rng.uniform(0.85, 1.15, 3)))
    return cv2.flip(lit, 1) if rng.random() < 0.5 else lit


def real_descriptors(folder, each):
    """(each, sources, dimension), kept in the folder."""
    path = folder / "crops.npy"
    if not path.exists():
        encoder, found, real = load(Recipe(DEFAULT)), sources(), None
        draft = folder / "crops-draft.npy"
        for number, (file, _) in enumerate(found):
            pixels = cv2.imread(str(file), cv2.IMREAD_COLOR_RGB)
            rng = np.random.default_rng(number)
            rows = np.stack([encoder.encode(variant(pixels, rng)).vector for _ in range(each)])
            if real is None:
                shape = (each, len(found), rows.shape[1])
                real = np.lib.format.open_memmap(draft, "w+", np.float16, shape)
            real[:, number] = rows
        real.flush()
        draft.replace(path)
    return np.load(path, mmap_mode="r")


def shortened(folder, real):
    path = folder / "crops-short.npy"
    if not path.exists():
        mixing = np.random.default_rng(0).standard_normal((real.shape[2], SHORT), np.float32)
        np.save(path, np.stack([widen(rows) @ mixing / SHORT**0.5 for rows in real]).astype("f2"))
    return np.load(path)


def derived(real, numbers):
    """The vectors of these images, and their source pictures."""
    each, count, dimension = real.shape
    flat = real.reshape(-1, dimension)
    rng = np.random.default_rng(numbers[0])
    first = numbers % len(flat)
    rows, blended = widen(flat[first]), np.flatnonzero(numbers >= len(flat))
    if len(blended):
        mean = widen(real[0]).mean(axis=0)
        sibling = (first[blended] + count * rng.integers(1, each, len(blended))) % len(flat)
        parents = (first[blended], sibling, rng.integers(len(flat), size=len(blended)))
        # Weights of length 1 keep a blend about as far from the mean as a real descriptor.
        weights = unit(rng.random((len(blended), 3))).T[:, :, None]
        offsets = (w * (widen(flat[p]) - mean) for w, p in zip(weights, parents, strict=True))
        rows[blended] = mean + sum(offsets)
    return rows.astype(np.float16), first % count


def stock(archive, names, rows, metadata=None):
    """Enter images that already have these `mgd` vectors, and no pictures. Return their ids."""
    entries = [
        Entry(name, name, File(hashlib.sha256(row).hexdigest(), 1), "import", metadata=fields)
        for name, row, fields in zip(names, rows, metadata or [None] * len(rows), strict=True)
    ]
    with archive.database.write() as connection:
        descriptor = choose_descriptor(archive, connection, DEFAULT)
        ids = [e.id for e in enter(connection, ensure_collection(connection, "stock"), entries)]
        shown = sa.select(images.c.id, images.c.picture_id).where(among(images.c.id, ids))
        picture_of = dict(connection.execute(shown).all())
        data = {picture_of[id_]: row.tobytes() for id_, row in zip(ids, rows, strict=True)}
        connection.execute(vectors.delete().where(among(vectors.c.picture_id, data)))
        stored = [(picture, descriptor.id, vector) for picture, vector in data.items()]
        insert_rows(connection, vectors, ["picture_id", "descriptor_id", "data"], stored)
        ready = encodings.update().values(state="ready", revision=next_revision(connection))
        connection.execute(ready.where(among(encodings.c.picture_id, data)))
        sized = pictures.update().values(width=640, height=480)
        connection.execute(sized.where(among(pictures.c.id, data)))
    return ids


def described(number, subject, size):
    mixed = number * 2654435761 >> 8
    fields = {"subject": subject, "side": ("recto", "verso")[mixed % 2]}
    fields |= {"century": str(mixed // 2 % 20), "shelf": str(mixed // 40 % 1000)}
    return fields | ({"rarity": "unique"} if number % (size // 5) == 7 else {})


class Truth:
    """Each query's ten nearest by exact cosine, under each filter, gathered batch by batch."""

    def __init__(self, ids, rows):
        self.ids, self.queries = ids, unit(rows)
        none = np.empty((len(ids), 0))
        self.best = {name: (none.astype(np.int64), none) for name in FILTERS}

    def add(self, ids, rows, metadata):
        cosines = self.queries @ unit(rows).T
        cosines[self.ids[:, None] == ids] = -2
        for name, wanted in FILTERS.items():
            kept = [not wanted or fields.get(wanted[0]) == wanted[1] for fields in metadata]
            known = np.hstack([self.best[name][0], np.tile(ids[kept], (len(self.ids), 1))])
            scores = np.hstack([self.best[name][1], cosines[:, kept]])
            top = np.argpartition(-scores, min(10, scores.shape[1] - 1), axis=1)[:, :10]
            self.best[name] = np.take_along_axis(known, top, 1), np.take_along_axis(scores, top, 1)

    def as_json(self):
        nearest = {name: ids.tolist() for name, (ids, _) in self.best.items()}
        return {"queries": self.ids.tolist(), "nearest": nearest}


def build(data, real, size):
    subjects = [label for _, label in sources()]
    batches = np.split(np.arange(size), size // BATCH)
    rng = np.random.default_rng(0)
    asked, rows = [], []
    for batch in batches[:: max(1, len(batches) // 10)][:10]:
        chosen = rng.choice(BATCH, QUERIES // min(len(batches), 10), replace=False)
        asked.append(batch[chosen] + 1)
        rows.append(derived(real, batch)[0][chosen])
    truth = Truth(np.concatenate(asked), np.concatenate(rows))
    with open_archive(Settings(data=data)) as archive:
        for batch in batches:
            rows, pictured = derived(real, batch)
            numbered = zip(batch.tolist(), pictured, strict=True)
            metadata = [described(number, subjects[source], size) for number, source in numbered]
            ids = stock(archive, [f"{number:07}.jpg" for number in batch], rows, metadata)
            assert ids == (batch + 1).tolist(), "the folder already held an archive"
            truth.add(batch + 1, rows, metadata)
        with archive.database.read() as connection:
            descriptor = choose_descriptor(archive, connection)
        started = time.process_time()
        snapshot, edition = snapshots.build(archive, descriptor)
        snapshots.publish(archive, descriptor, snapshot.write, edition)
        facts = {"refit_cpu_seconds": time.process_time() - started, "dimension": real.shape[2]}
    (data / "truth.json").write_text(json.dumps(truth.as_json() | facts))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=list(ARCHIVES))
    parser.add_argument("--crops", type=int, default=8, help="of each of 2,317 pictures")
    options = parser.parse_intermixed_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    real = real_descriptors(options.folder, options.crops)
    for name in options.names:
        if not (options.folder / name / "truth.json").exists():
            parents = shortened(options.folder, real) if name.startswith("short") else real
            build(options.folder / name, parents, ARCHIVES[name])
            print(f"Built {name}.", flush=True)


if __name__ == "__main__":
    main()
