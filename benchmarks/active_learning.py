"""A simulated curator, through the REST API: 3 examples of each concept, then 50 answers for each.

    python -m benchmarks.active_learning [COLLECTION...] [--seeds 3]

The curator sees only the training split, in pages of ten with a training after each, and the
result is measured on the test split.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.tagging_quality import labelled, report
from borso.concepts.quality import calibration_error, mean_average_precision

EXAMPLES, PAGES, PAGE = 3, 5, 10


def simulate(archive, descriptor, order, seed):
    archive.forget()
    rng, truth, pool = np.random.default_rng(seed), archive.truth(), archive.ids[archive.training]
    matches = {name: set(archive.ids[shown].tolist()) for name, shown in truth.items()}
    given = {
        name: rng.permutation(archive.ids[shown & archive.training])[:EXAMPLES]
        for name, shown in truth.items()
    }
    archive.teach([(i, name, True) for name, ids in given.items() for i in ids], descriptor)
    paths = {c["name"]: f"/concepts/{c['id']}/review" for c in archive.get("/concepts")["items"]}
    in_pool = set(pool.tolist())

    def asked(name):
        if order == "random":
            return rng.permutation(np.setdiff1d(pool, given[name]))[: PAGES * PAGE].tolist()
        queue = archive.get(paths[name], order=order, limit=8 * PAGE)["items"]
        return [item["id"] for item in queue if item["id"] in in_pool][:PAGE]

    for _ in range({"none": 0, "random": 1}.get(order, PAGES)):
        answers = [(i, name, i in matches[name]) for name in truth for i in asked(name)]
        archive.teach(answers, descriptor)
    chances, true = archive.test(truth)
    found = sum(concept["yes"] for concept in archive.get("/concepts")["items"])
    return {
        "mAP": mean_average_precision(chances, true),
        "calibration error": calibration_error(chances, true),
        "matches left": sum(map(len, matches.values())) - found,
        "estimated": sum(archive.get(path, limit=1)["remaining"] for path in paths.values()),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("collections", nargs="*", default=["objects"])
    parser.add_argument("--descriptor", default="mgd")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--data", type=Path)
    options = parser.parse_args()
    for collection in options.collections:
        with labelled(collection, [options.descriptor], options.data) as archive:
            for order in ("none", "random", "informative", "likely"):
                runs = [
                    simulate(archive, options.descriptor, order, s) for s in range(options.seeds)
                ]
                means = {name: np.mean([run[name] for run in runs]) for name in runs[0]}
                report(collection, order, figures=means)


if __name__ == "__main__":
    main()
