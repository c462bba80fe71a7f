"""Trained concepts: from stored vectors to probabilities, and to plain arrays and back."""

from dataclasses import dataclass

import numpy as np

from borso.arrays import Floats, Halves, pack_arrays, read_arrays
from borso.concepts.calibration import Calibration, uncalibrated
from borso.concepts.evidence import Reals
from borso.concepts.examples import centred_units
from borso.search.exact import unit

# The log-odds that a picture shows what a name says, by its standard score among the archive's.
_NAME_SLOPE, _NAME_BIAS = 2.5, -5.5
_NAME_SPREAD, _NAME_PRIOR_IMAGES = 0.025, 10  # steadies the cosines' spread in a tiny archive


@dataclass(frozen=True)
class Classifier:
    centre: Floats
    """(dimension,)"""
    weights: Floats
    """(concepts, dimension), for `centred_units`."""
    biases: Floats
    calibration: Calibration

    def probabilities(self, vectors: Halves) -> Reals:
        """(images, concepts), for stored vectors (images, dimension)."""
        scores = centred_units(vectors, self.centre) @ self.weights.T + self.biases
        return self.calibration.probabilities(scores)

    def pack(self) -> bytes:
        arrays = {
            **vars(self),
            **{f"calibration.{k}": v for k, v in vars(self.calibration).items()},
        }
        del arrays["calibration"]
        return pack_arrays(arrays)

    @classmethod
    def unpack(cls, packed: bytes) -> "Classifier":
        file = read_arrays(packed)
        arrays = {name.removeprefix("calibration."): file[name] for name in file if "." in name}
        return cls(file["centre"], file["weights"], file["biases"], Calibration(**arrays))


def from_names(names: Floats, sample: Halves) -> Classifier:
    """For concepts without examples: `names` are their text vectors, `sample` the archive's."""
    cosines = unit(sample) @ names.T
    squares = len(sample) * cosines.var(axis=0) + _NAME_PRIOR_IMAGES * _NAME_SPREAD**2
    slopes = _NAME_SLOPE / np.sqrt(squares / (len(sample) + _NAME_PRIOR_IMAGES))
    return Classifier(
        np.zeros(names.shape[1], np.float32),  # words lie far from the pictures' mean
        (names * slopes[:, None]).astype(np.float32),
        (_NAME_BIAS - slopes * cosines.mean(axis=0)).astype(np.float32),
        uncalibrated(len(names)),
    )
