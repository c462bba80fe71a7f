"""What curators have said, and how much their silence says."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from borso.arrays import Floats, Mask

Labels = NDArray[np.int8]
Reals = NDArray[np.float64]

DECISION_WEIGHT = 0.3
"""The solver's first steps are 1. At full weight they throw the bias across the whole margin."""
_UNTAGGED_PER_YES = 1.5  # all the untagged together weigh this much for each yes
_MOST_FOR_UNTAGGED = 0.3  # of a decision
_BALANCE = 0.25  # 1 would make the yeses weigh as much as all the rest, wrong ones included


@dataclass(frozen=True)
class Evidence:
    labels: Labels
    """(images, concepts): +1 for yes, -1 for no, else 0. Every concept has a yes."""
    represents: Reals
    """(images,): how many of the archive's images each stands for, where these are a sample."""

    @cached_property
    def tagged(self) -> Mask:
        """(images,): whether an image has any concept."""
        return np.asarray((self.labels > 0).any(axis=1))

    @cached_property
    def _together(self) -> Reals:
        """(concepts, concepts): how many images have both."""
        yes = (self.labels > 0).astype(np.float64)
        return (yes.T * self.represents) @ yes

    @cached_property
    def rivalry(self) -> Reals:
        """(concepts, concepts): 1 for two that never share an image, 0 if as often as by chance."""
        counts = self._together.diagonal()
        by_chance = np.outer(counts, counts) / (self.represents @ self.tagged)
        rivalry: Reals = np.clip(1 - self._together / by_chance, 0, 1)
        np.fill_diagonal(rivalry, 0)
        # A concept that is being added on top has met few others yet, which proves nothing.
        settled = self.thoroughness > 0.5
        return rivalry * np.outer(settled, settled)

    @cached_property
    def thoroughness(self) -> Reals:
        """(concepts,): from 0 to 1, how surely an image that has only other tags lacks this one.

        A catalogue's categories take each other's place: an image with one has no more tags than
        the rest, and it is 1. A concept that a curator has begun to add on top of them gives its
        images one tag more than the rest, which were never looked at for it, and it is 0.
        """
        counts = self._together.diagonal()
        usual = counts.sum() / (self.represents @ self.tagged)
        beside = self._together.sum(axis=1) / counts - 1
        return np.asarray(np.clip(usual - beside, 0, 1))

    @cached_property
    def _passed_over(self) -> Mask:
        return np.asarray((self.labels == 0) & self.tagged[:, None])

    def targets(self) -> Floats:
        """The solver's targets: yes and no are strong, and an untagged image is weak."""
        yes, silent = self.labels > 0, self.labels == 0
        share = yes.sum(axis=0) / np.maximum(silent.sum(axis=0), 1)
        weak = np.minimum(_UNTAGGED_PER_YES * share, _MOST_FOR_UNTAGGED)
        against = np.where(self._passed_over, np.maximum(weak, self.thoroughness), weak * silent)
        against += self.labels < 0
        outweighed = np.maximum(against.sum(axis=0) / yes.sum(axis=0), 1)
        return np.asarray(DECISION_WEIGHT * (yes * outweighed**_BALANCE - against), np.float32)

    @cached_property
    def absent(self) -> Mask:
        """(images, concepts): where the concept is known, or all but known, to be absent."""
        return np.asarray((self.labels < 0) | (self._passed_over & (self.thoroughness > 0.5)))

    def judged(self) -> Mask:
        """(images, concepts): where the truth is known well enough to measure a model by it.

        A concept that is known to be absent from no image is measured on all of them.
        """
        return np.asarray((self.labels > 0) | self.absent | ~self.absent.any(axis=0))
