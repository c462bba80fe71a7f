"""How well scores agree with the truth."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

LIKELY = 0.5
"""From this probability up, a concept is suggested."""


@dataclass(frozen=True)
class Quality:
    precision: float | None
    """None if no held-out image was likely."""
    recall: float
    average_precision: float
    lower_bound: bool = False
    """Few images are known to lack the concept, so untagged matches were counted as mistakes."""


def average_precision(scores: ArrayLike, truth: ArrayLike, weights: ArrayLike = 1.0) -> float:
    """The mean precision at the true items' ranks, as scikit-learn defines it; 0 if none is true.

    An item counts as `weights` items, for samples that were drawn unevenly.
    """
    scores, truth, weights = np.broadcast_arrays(scores, truth, weights)
    if not truth.any():
        return 0.0
    order = np.argsort(-scores)
    last_of_ties = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    hits = np.cumsum((weights * truth)[order])[last_of_ties]
    seen = np.cumsum(weights[order])[last_of_ties]
    return float(np.diff(hits, prepend=0) @ (hits / seen) / hits[-1])


def mean_average_precision(scores: ArrayLike, truth: ArrayLike) -> float:
    """Over the columns of (images, concepts) arrays that have a true item."""
    columns = zip(np.transpose(scores), np.transpose(truth), strict=True)
    found = [average_precision(*column) for column in columns if column[1].any()]
    return float(np.mean(found)) if found else 0.0


def calibration_error(probabilities: ArrayLike, truth: ArrayLike, bins: int = 10) -> float:
    """The mean gap between probability and frequency, over bins of equal width."""
    chances, outcomes = np.ravel(probabilities), np.ravel(truth)
    which = np.minimum(chances * bins, bins - 1).astype(np.intp)
    return float(np.abs(np.bincount(which, chances - outcomes)).sum() / max(len(chances), 1))
