"""The arithmetic of review queues. Sort keys are whole numbers, so that a cursor holds them."""

from typing import Literal

import numpy as np

from borso.arrays import Floats, Ids
from borso.concepts.evidence import Reals
from borso.concepts.quality import LIKELY

Order = Literal["likely", "informative"]

BEYOND = 2**58
"""Above every rough key."""
_PROBES = 400


def places(chances: Floats, order: Order) -> Ids:
    """Lower comes first. The most informative answer is the one that the model can least guess."""
    if order == "informative":
        return (np.abs(chances.astype(np.float64) - LIKELY) * 2**40).astype(np.int64)
    # Floats that are not negative are in the order of their bits, however small they are.
    return 2**31 - chances.view(np.int32).astype(np.int64)


def rough_keys(scores: Floats, ids: Ids) -> Ids:
    """In the order of the scores; the ids set copies apart."""
    steps = (scores.astype(np.float64).clip(-(2**15), 2**15) + 2**15) * 2**20
    return np.asarray(steps.astype(np.int64) << 20 | ids % 2**20)


def probe_ranks(count: int, *, everything: bool) -> tuple[Ids, Reals]:
    """Ranks that sample a ranking, thickest at its top, and how many ranks each stands for."""
    if everything:
        return np.arange(count), np.ones(count)
    edges = np.unique(np.geomspace(1, count + 1, _PROBES).round().astype(np.int64)) - 1
    return (edges[:-1] + edges[1:]) // 2, np.diff(edges).astype(np.float64)


def missed_chances(chances: Floats, tagged_share: Reals) -> Reals:
    """That an image is a match though it has no tag, where that share of the matches have one."""
    return chances * (1 - tagged_share) / (1 - chances * tagged_share)
