"""Retrieval and tagging quality of presets on the real collections, from their vectors alone.

python -m benchmarks.mgd_quality [PRESET...] [--collections NAME...]
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.kernel_ridge import KernelRidge

from benchmarks.service import COLLECTIONS, labels
from borso.concepts.quality import mean_average_precision
from borso.descriptors import presets
from borso.descriptors.contract import Preparation
from borso.imaging.previews import make_preview
from borso.search.exact import unit
from borso.search.sampling import varied_sample


def pixels_of(collection, row):
    return make_preview(COLLECTIONS / collection / row["file"]).pixels


def vectors_of(name, collection):
    rows = labels(collection)

    def sample(count):
        chosen = varied_sample(vectors_of(presets.DEFAULT, collection), count)
        return (pixels_of(collection, rows[index]) for index in chosen)

    encoder = presets.load(presets.prepare(name, Preparation(Path(), sample, lambda *_: None)))
    return np.stack([encoder.encode(pixels_of(collection, row)).vector for row in rows])


def retrieval(similarities, names):
    others = ~np.eye(len(names), dtype=bool)
    scores, truth = (
        m[others].reshape(len(names), -1) for m in (similarities, names == names[:, None])
    )
    return mean_average_precision(scores.T, truth.T)


def measure(vectors, rows):
    plain = unit(vectors)
    centred = unit(plain - plain.mean(axis=0))
    similarities = centred @ centred.T
    if "matches" in rows[0]:
        gallery = [index for index, row in enumerate(rows) if row["role"] == "gallery"]
        found = [
            rows[gallery[scores.argmax()]]["file"] in row["matches"].split()
            for row, scores in zip(rows, similarities[:, gallery], strict=True)
            if row["matches"]
        ]
        return {"same picture": np.mean(found)}

    names = np.array([row["label"] for row in rows])
    train = np.array([row["split"] == "train" for row in rows])
    truth = names[:, None] == np.unique(names)
    ridge = KernelRidge(alpha=0.3, kernel="precomputed")
    ridge.fit(similarities[train][:, train] + 1, truth[train].astype(np.float32))
    scores = ridge.predict(similarities[~train][:, train] + 1)
    return {
        "cosine mAP": retrieval(plain @ plain.T, names),
        "centred mAP": retrieval(similarities, names),
        "tagging mAP": mean_average_precision(scores, truth[~train]),
        "accuracy": np.mean(scores.argmax(axis=1) == truth[~train].argmax(axis=1)),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("presets", nargs="*", default=[presets.DEFAULT])
    parser.add_argument(
        "--collections", nargs="+", default=["objects", "monuments", "gallery-photos"]
    )
    arguments = parser.parse_args()
    for name in arguments.presets:
        for collection in arguments.collections:
            figures = measure(vectors_of(name, collection), labels(collection))
            shown = ", ".join(f"{figure} {value:.3f}" for figure, value in figures.items())
            print(f"{name} on {collection}: {shown}", flush=True)


if __name__ == "__main__":
    main()
