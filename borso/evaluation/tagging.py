"""Learn each concept on the training images, and rank the held-out ones by it."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from borso.archive.concepts import FEWEST_EXAMPLES
from borso.arrays import Ids, Mask
from borso.concepts import training
from borso.concepts.evidence import Evidence, Labels
from borso.concepts.examples import Examples, centred_units
from borso.concepts.quality import average_precision
from borso.concepts.sgd import solve
from borso.evaluation.dataset import Dataset
from borso.evaluation.describer import Encoded
from borso.evaluation.scoring import squared_distances
from borso.search.exact import unit

_EPOCHS = (1, 2, 3, 5, 10, 20, 30)
_SVM_COST = 10

Scores = NDArray[np.floating]
"""(test images, concepts)."""


@dataclass(frozen=True)
class Split:
    """For the concepts that can be both learnt and tested."""

    concepts: list[str]
    train: Ids
    test: Ids
    labels: Labels
    """Of the training images."""
    groups: Ids
    known: Mask
    """(training images, concepts), where the truth is known."""
    truth: Mask
    """(test images, concepts)."""
    judged: Mask

    @classmethod
    def of(cls, dataset: Dataset) -> "Split":
        train, test = dataset.training, np.flatnonzero(dataset.held_out)
        yes, judged = dataset.labels > 0, dataset.judged
        no = judged & ~yes
        examples = np.array([len(np.unique(dataset.groups[train][each])) for each in yes[train].T])
        usable = (examples >= FEWEST_EXAMPLES) & no[train].any(0) & yes[test].any(0)
        usable &= no[test].any(0)
        return cls(
            [concept for concept, kept in zip(dataset.concepts, usable, strict=True) if kept],
            train,
            test,
            dataset.labels[train][:, usable],
            dataset.groups[train],
            judged[train][:, usable],
            yes[test][:, usable],
            judged[test][:, usable],
        )

    def average_precisions(self, scores: Scores) -> list[float]:
        columns = zip(scores.T, self.truth.T, self.judged.T, strict=True)
        return [average_precision(each[known], truth[known]) for each, truth, known in columns]

    def accuracy(self, scores: Scores) -> float:
        """How often a tagged image has its likeliest concept."""
        right = self.truth[np.arange(len(scores)), scores.argmax(axis=1)]
        return float(right[self.truth.any(axis=1)].mean())


@dataclass(frozen=True)
class Tagging:
    descriptor: str
    size: int | None
    classifier: str
    mean_average_precision: float
    accuracy: float
    average_precision: dict[str, float]
    chosen_lambda: float | None = None
    lambda_sweep: dict[float, float] = field(default_factory=dict)
    """mAP on a half of the training images."""
    by_epoch: dict[int, float] = field(default_factory=dict)
    """The test mAP of the SVMs' own scores, before calibration."""


def tag(split: Split, encoded: Encoded) -> list[Tagging]:
    """By the service's training, and a bag of words also by the RBF SVM that it is known with."""
    known, unknown = encoded.vectors[split.train], encoded.vectors[split.test]
    trained = training.train(known, split.labels, records=split.groups)
    examples = Examples(known)
    examples.plan_for(sum(_EPOCHS) * len(split.concepts))
    targets = Evidence(split.labels, np.ones(len(known))).targets()
    units = centred_units(unknown, examples.centre)
    by_epoch = {}
    for epochs in _EPOCHS:
        solution = solve(examples, targets, trained.chosen_lambda, epochs=epochs)
        margins = units @ examples.combine(solution.coefficients).T
        by_epoch[epochs] = float(np.mean(split.average_precisions(margins)))

    scores = trained.classifier.probabilities(unknown)
    results = [
        replace(
            _measured(split, encoded, "SGD", scores),
            chosen_lambda=trained.chosen_lambda,
            lambda_sweep=dict(sorted(trained.sweep.items())),
            by_epoch=by_epoch,
        )
    ]
    if encoded.method.pooling == "bovw":
        results.append(_measured(split, encoded, "RBF SVM", batch_svm(split, encoded)))
    return results


def _measured(split: Split, encoded: Encoded, classifier: str, scores: Scores) -> Tagging:
    averages = split.average_precisions(scores)
    return Tagging(
        encoded.method.descriptor,
        encoded.method.size,
        classifier,
        float(np.mean(averages)),
        split.accuracy(scores),
        dict(zip(split.concepts, averages, strict=True)),
    )


def batch_svm(split: Split, encoded: Encoded) -> Scores:
    """As Penatti et al. classify: an RBF kernel for bags of words, a linear one otherwise."""
    from sklearn.svm import SVC

    units = unit(encoded.vectors)
    if encoded.method.pooling == "bovw":
        squares = squared_distances(units, units[split.train])
        kernel = np.exp(-squares / max(squares[split.train].mean(), 1e-9))
    else:
        kernel = units @ units[split.train].T
    columns = []
    for yes, known in zip(split.labels.T > 0, split.known.T, strict=True):
        machine = SVC(C=_SVM_COST, kernel="precomputed")
        machine.fit(kernel[np.ix_(split.train[known], known)], yes[known])
        columns.append(machine.decision_function(kernel[np.ix_(split.test, known)]))
    return np.stack(columns, axis=1)
