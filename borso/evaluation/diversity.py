"""Penatti et al.'s study: does a dictionary gain from being learnt on more classes?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from borso.arrays import Ids, Mask
from borso.evaluation.methods import Method

_SURE = 1e-3  # an average precision of 1 has no logit


@dataclass(frozen=True)
class Trial:
    """One dictionary."""

    classes: list[str]
    images: int
    diversity: float
    average_precision: dict[str, float]

    @property
    def mean_average_precision(self) -> float:
        return float(np.mean(list(self.average_precision.values())))


@dataclass(frozen=True)
class Regression:
    slope: float
    """Of the standardised logit, which falls as average precision rises."""
    intercept: float
    p_value: float
    """Counting every concept under every dictionary as an observation."""
    p_value_by_dictionary: float
    """Counting each dictionary once, since its concepts rise and fall together."""


@dataclass(frozen=True)
class DiversityStudy:
    descriptor: str
    size: int | None
    trials: list[Trial]
    standardised_logits: list[list[float]]
    """By trial, then by concept."""
    on_diversity: Regression
    on_classes: Regression


def class_sets(classes: int, seed: int) -> list[Ids]:
    """The first 1, 2, 4... and all of the classes, in a random order."""
    order = np.random.default_rng(seed).permutation(classes)
    counts = {min(2**power, classes) for power in range(classes.bit_length() + 1)}
    return [np.sort(order[:count]) for count in sorted(counts)]


def semantic_diversity(members: Mask, chosen: Ids) -> float:
    """S, the sum of (C + C') / C over the chosen columns of (images, classes).

    C counts a class's images, and C' those of them that are also in another class.
    """
    shared = members.sum(axis=1) > 1
    own = members[:, chosen]
    return float((1 + own[shared].sum(axis=0) / own.sum(axis=0)).sum())


def standardised_logits(average_precisions: ArrayLike) -> NDArray[np.float64]:
    """-10 log10(AP / (1 - AP)) for (dictionaries, concepts), standardised within each concept."""
    clipped = np.clip(np.asarray(average_precisions, np.float64), _SURE, 1 - _SURE)
    logits = -10 * np.log10(clipped / (1 - clipped))
    spreads = logits.std(axis=0)
    return np.asarray((logits - logits.mean(axis=0)) / np.where(spreads > 1e-9, spreads, np.inf))


def regress(cause: Sequence[float], logits: NDArray[np.float64]) -> Regression:
    from scipy.stats import linregress

    if not logits.any() or not np.ptp(cause):
        return Regression(0.0, 0.0, 1.0, 1.0)
    pooled = linregress(np.repeat(cause, logits.shape[1]), logits.ravel())
    means = logits.mean(axis=1)
    by_dictionary = linregress(cause, means).pvalue if len(cause) > 2 and np.ptp(means) else 1
    return Regression(*map(float, (pooled.slope, pooled.intercept, pooled.pvalue, by_dictionary)))


def conclude(method: Method, trials: list[Trial]) -> DiversityStudy:
    logits = standardised_logits([list(trial.average_precision.values()) for trial in trials])
    return DiversityStudy(
        method.descriptor,
        method.size,
        trials,
        logits.tolist(),
        regress([trial.diversity for trial in trials], logits),
        regress([len(trial.classes) for trial in trials], logits),
    )
