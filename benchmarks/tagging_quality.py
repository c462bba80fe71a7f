"""Tagging through the REST API: tag the training split, train, and predict the test split.

    python -m benchmarks.tagging_quality [COLLECTION...] [--descriptors mgd mgd-pyramid siglip2]

The test images lie untagged in the archive, as they would for a curator. `--data` keeps the
encoded collections for the next run.
"""

import argparse
import tempfile
from collections import Counter
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.service import COLLECTIONS, all_images, borso, labels, serving, settle
from borso.concepts.quality import calibration_error, mean_average_precision

FEWEST_OF_AN_ERA = 20


class Labelled:
    """A served collection, with the truth about it."""

    def __init__(self, client, collection):
        self.client, self.rows = client, labels(collection)
        by_name = {Path(image["name"]).name: image["id"] for image in all_images(client)}
        self.ids = np.array([by_name[Path(row["file"]).name] for row in self.rows])
        self.training = np.array([row["split"] == "train" for row in self.rows])

    def truth(self, column="label", fewest=1):
        """{concept: whether each image shows it}"""
        values = np.array([row[column] for row in self.rows])
        counts = sorted(Counter(values.tolist()).items())
        return {name: values == name for name, count in counts if name and count >= fewest}

    def get(self, path, **parameters):
        return self.client.get(path, params=parameters).raise_for_status().json()

    def forget(self):
        for concept in self.get("/concepts")["items"]:
            self.client.delete(f"/concepts/{concept['id']}").raise_for_status()

    def teach(self, decisions, descriptor=None):
        """`decisions` are (image id, concept, present)."""
        listed = [{"image": int(i), "concept": c, "present": bool(p)} for i, c, p in decisions]
        self.client.post("/tags", json={"decisions": listed}).raise_for_status()
        named = {"descriptor": descriptor} if descriptor else {}
        self.client.post("/concepts/train", params=named).raise_for_status()
        settle(self.client)

    def test(self, truth):
        """The test split's probabilities and truth, both (images, concepts)."""
        chances = []
        for image in self.ids[~self.training]:
            found = self.get(f"/images/{image}/predictions")["predictions"]
            by_concept = {each["concept"]: each["probability"] for each in found}
            chances.append([by_concept[name] for name in truth])
        return np.array(chances), np.column_stack(list(truth.values()))[~self.training]


@contextmanager
def labelled(collection, descriptors, kept=None):
    with tempfile.TemporaryDirectory() as scratch:
        data = (kept or Path(scratch)) / collection
        borso(data, "import", COLLECTIONS / collection / "images")
        for descriptor in set(descriptors) - {"mgd"}:
            borso(data, "descriptors", "add", descriptor)
        with serving(data) as client:
            yield Labelled(client, collection)


def with_wrong_labels(truth, share):
    rng, table = np.random.default_rng(0), np.column_stack(list(truth.values()))
    for row in np.flatnonzero(rng.random(len(table)) < share):
        table[row] = np.roll(table[row], rng.integers(1, len(truth)))
    return dict(zip(truth, table.T, strict=True))


def runs(archive):
    """(title, what is tagged, what is true)"""
    truth = archive.truth()
    yield "labels", truth, truth
    yield "20% wrong", with_wrong_labels(truth, 0.2), truth
    if "era" in archive.rows[0]:
        both = truth | archive.truth("era", FEWEST_OF_AN_ERA)
        yield "with eras", both, both


def measure(archive, descriptor, tagged, truth):
    archive.forget()
    yeses = ((name, archive.ids[shown & archive.training]) for name, shown in tagged.items())
    archive.teach([(image, name, True) for name, ids in yeses for image in ids], descriptor)
    chances, true = archive.test(truth)
    model = archive.get("/models")["items"][0]
    assert model["descriptor"] == descriptor
    return {
        "mAP": mean_average_precision(chances, true),
        "accuracy": true[np.arange(len(true)), chances.argmax(axis=1)].mean(),
        "calibration error": calibration_error(chances, true),
        "own estimate of mAP": np.mean(
            [c["quality"]["average_precision"] for c in model["concepts"]]
        ),
        "seconds to train": model["seconds"],
    }


def by_name(archive, descriptor):
    archive.forget()
    truth = archive.truth()
    for name in truth:
        archive.client.post("/concepts", json={"name": name}).raise_for_status()
    archive.teach([], descriptor)
    chances, true = archive.test(truth)
    error = calibration_error(chances, true)
    return {"mAP": mean_average_precision(chances, true), "calibration error": error}


def report(*titles, figures):
    print(
        *titles, *(f"{name} {value:.3f}" for name, value in figures.items()), sep=", ", flush=True
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collections", nargs="*", default=["objects"])
    parser.add_argument("--descriptors", nargs="+", default=["mgd"])
    parser.add_argument("--data", type=Path)
    parser.add_argument("--plain", action="store_true", help="only the true labels")
    options = parser.parse_args()
    for collection in options.collections:
        with labelled(collection, options.descriptors, options.data) as archive:
            for name in options.descriptors:
                for title, tagged, truth in islice(runs(archive), 1 if options.plain else None):
                    report(collection, name, title, figures=measure(archive, name, tagged, truth))
                if name == "siglip2" and not options.plain:
                    report(collection, name, "names only", figures=by_name(archive, name))


if __name__ == "__main__":
    main()
