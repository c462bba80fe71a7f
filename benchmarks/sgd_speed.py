"""The SGD solver against scikit-learn's SGDClassifier on `architecture`: same epochs, one core.

    python -m benchmarks.sgd_speed [--vectors FILE.npy] [--epochs 30] [--runs 3]

Borso's time includes centring the stored float16 vectors; scikit-learn is given them ready. The
first run encodes the 5,404 images, and `--vectors` keeps them for the next.
"""

import argparse
import statistics
import time
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.linear_model import SGDClassifier
from threadpoolctl import threadpool_limits

from benchmarks.mgd_quality import vectors_of
from benchmarks.service import labels
from borso.concepts.evidence import Evidence
from borso.concepts.examples import Examples, centred_units
from borso.concepts.quality import mean_average_precision
from borso.concepts.sgd import EPOCHS, solve
from borso.concepts.training import train

LAMBDA = 1e-5  # the paper's choice; scikit-learn keeps its own default


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--vectors", type=Path)
    parser.add_argument("--epochs", type=int, default=EPOCHS)
    parser.add_argument("--runs", type=int, default=1)
    options = parser.parse_args()
    cached = options.vectors and options.vectors.exists()
    vectors = np.load(options.vectors) if cached else vectors_of("mgd", "architecture")
    if options.vectors and not cached:
        np.save(options.vectors, vectors)
    rows = labels("architecture")
    classes = np.unique([row["label"] for row in rows], return_inverse=True)[1]
    training = np.array([row["split"] == "train" for row in rows])
    truth, stored = np.eye(classes.max() + 1, dtype=np.int8)[classes], vectors[training]
    units = centred_units(vectors, Examples(stored).centre)
    ready, unseen = units[training], units[~training]

    def borso(seed):
        examples = Examples(stored)
        targets = Evidence(truth[training], np.ones(len(stored))).targets()
        solution = solve(examples, targets, LAMBDA, epochs=options.epochs, seed=seed)
        weights = examples.combine(solution.coefficients)
        return lambda: unseen @ weights.T + solution.biases

    def peer(seed, average):
        model = SGDClassifier(max_iter=options.epochs, tol=None, average=average, random_state=seed)
        return partial(model.fit(ready, classes[training]).decision_function, unseen)

    def service(seed):
        classifier = train(stored, truth[training], epochs=options.epochs, seed=seed).classifier
        return partial(classifier.probabilities, vectors[~training])

    contenders = {
        "Borso": borso,
        "SGDClassifier": partial(peer, average=False),
        "SGDClassifier, averaged": partial(peer, average=True),
        "Borso's whole training: 5 lambdas, 5 folds, calibration": service,
    }
    print(f"{stored.shape[0]:,} x {stored.shape[1]:,}, {options.epochs} epochs")
    print("| Solver | CPU seconds | Times Borso's | Test mAP |\n|---|---|---|---|")
    with threadpool_limits(1):
        borso(0)  # compiles
        ours = None
        for name, fit in contenders.items():
            seconds, qualities = [], []
            for seed in range(options.runs):
                started = time.process_time()
                scores = fit(seed)
                seconds.append(time.process_time() - started)
                qualities.append(mean_average_precision(scores(), truth[~training] > 0))
            taken, quality = statistics.median(seconds), statistics.median(qualities)
            ours = ours or taken
            print(f"| {name} | {taken:.2f} | {taken / ours:.1f} | {quality:.3f} |", flush=True)


if __name__ == "__main__":
    main()
