"""From decisions to a calibrated classifier, with its quality on held-out images."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from borso.arrays import Mask
from borso.concepts.calibration import calibrate
from borso.concepts.classifier import Classifier
from borso.concepts.evidence import Evidence, Labels, Reals
from borso.concepts.examples import Examples, Rows, Vectors
from borso.concepts.quality import LIKELY, Quality, average_precision
from borso.concepts.sgd import EPOCHS, solve
from borso.search.exact import TINY

LAMBDAS = (1e-4, 1e-5, 1e-3, 1e-6, 1e-7)
"""The paper's range. A tie goes to the earlier one."""
FOLDS = 5
_FEWEST_NOES = 20


@dataclass(frozen=True)
class Training:
    classifier: Classifier
    chosen_lambda: float
    sweep: dict[float, float]
    """Each lambda's mAP on the held-out half."""
    qualities: list[Quality]


def train(
    vectors: Vectors,
    labels: Labels,
    *,
    records: ArrayLike | None = None,
    represents: Reals | None = None,
    epochs: int = EPOCHS,
    seed: int = 0,
    pulse: Callable[[], None] = lambda: None,
) -> Training:
    """Learn every column of `labels`; see `Evidence` for it and for `represents`.

    Images with equal `records` stay on one side of every split. `pulse` is called every so often,
    and may raise to stop the work.
    """
    count, concepts = labels.shape
    evidence = Evidence(labels, np.ones(count) if represents is None else represents)
    # Measured against a handful of noes, any model would look precise.
    few_noes = evidence.absent.sum(axis=0) < _FEWEST_NOES
    targets, judged = evidence.targets(), evidence.judged() | few_noes
    turns = deal(labels, np.arange(count) if records is None else records, seed)
    examples = Examples(vectors, pulse)
    examples.plan_for(round(epochs * concepts * (len(LAMBDAS) / 2 + FOLDS + 1)))

    def precisions(scores: ArrayLike, rows: Mask) -> list[float]:
        return [
            average_precision(column[known], truth[known], evidence.represents[known])
            for column, truth, known in zip(
                np.transpose(scores), labels.T > 0, judged.T & rows, strict=True
            )
        ]

    held_out = turns % 2 == 1
    on_half = np.tile(targets * ~held_out[:, None], len(LAMBDAS))
    trials = solve(examples, on_half, np.repeat(LAMBDAS, concepts), epochs=epochs, seed=seed)
    by_lambda = np.split(examples.products(trials.coefficients), len(LAMBDAS), axis=1)
    sweep = {
        value: float(np.mean(precisions(scores, held_out)))
        for value, scores in zip(LAMBDAS, by_lambda, strict=True)
    }
    chosen = max(sweep, key=sweep.__getitem__)

    # The final SVMs, and beside them one set for each fold, which has not seen that fold.
    folds = turns % FOLDS
    without_each = [targets * (folds != fold)[:, None] for fold in range(FOLDS)]
    solved = solve(examples, np.hstack([targets, *without_each]), chosen, epochs=epochs, seed=seed)
    # With few examples, the folds' biases and scales differ by more than the images' scores do.
    # So the calibration's bias takes the place of the SVMs', and all get the final SVMs' scale.
    scores = examples.products(solved.coefficients).reshape(count, 1 + FOLDS, concepts)
    spreads = scores.std(axis=0) + TINY
    unseen = scores[np.arange(count), 1 + folds] * (spreads[0] / spreads[1:])[folds]

    calibration = calibrate(unseen, evidence)
    weights = examples.combine(solved.coefficients[:concepts])
    chances = calibration.probabilities(unseen)
    averages = precisions(chances, np.ones(count, bool))
    guessed = np.asarray(few_noes & ((labels == 0) & ~evidence.absent).any(axis=0))
    likely = (chances >= LIKELY) * judged * evidence.represents[:, None]
    hits, yeses = (likely * (labels > 0)).sum(axis=0), evidence.represents @ (labels > 0)
    qualities = [
        Quality(
            float(hits[k] / called) if called else None,
            float(hits[k] / yeses[k]),
            averages[k],
            bool(guessed[k]),
        )
        for k, called in enumerate(likely.sum(axis=0))
    ]
    classifier = Classifier(examples.centre, weights, np.zeros(concepts, np.float32), calibration)
    return Training(classifier, chosen, sweep, qualities)


def deal(labels: Labels, records: ArrayLike, seed: int) -> Rows:
    """Number the records so that, modulo any count, they split evenly; return each image's number.

    Records are taken in the order of their rarest concept, so even three examples are spread out.
    """
    distinct, record_of = np.unique(records, return_inverse=True)
    yes = labels > 0
    rarity = np.argsort(np.argsort(yes.sum(axis=0), kind="stable"))
    rarest = np.full(len(distinct), len(rarity))
    np.minimum.at(rarest, record_of, np.where(yes, rarity, len(rarity)).min(axis=1))
    order = np.lexsort((np.random.default_rng(seed).random(len(distinct)), rarest))
    return np.argsort(order)[record_of]
