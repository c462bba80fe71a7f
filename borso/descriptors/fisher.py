"""The improved Fisher vector of Perronnin, Sánchez and Mensink, laid out as VLFeat's."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy import float32

from borso.arrays import Floats, pack_arrays, read_arrays
from borso.descriptors import dictionary
from borso.descriptors.contract import Encoding, Pixels, Preparation
from borso.descriptors.gaussian import signed_root
from borso.descriptors.grid import Grid, regions
from borso.descriptors.local import Described, describe

GAUSSIANS = 64

_LEAST_VARIANCE = 1e-4
_LEAST_POSTERIOR = 1e-6  # as in VLFeat


@dataclass(frozen=True)
class Mixture:
    axes: Floats
    """(local dimension, components), or empty without PCA."""
    priors: Floats
    """(gaussians,)."""
    means: Floats
    """(gaussians, components)."""
    variances: Floats
    """(gaussians, components)."""


def learn(
    sample: Floats, gaussians: int, components: int | None = dictionary.COMPONENTS, seed: int = 0
) -> Mixture:
    from sklearn.mixture import GaussianMixture

    axes = dictionary.principal_axes(sample, components)
    points = dictionary.project(sample, axes)
    fitted = GaussianMixture(
        gaussians,
        covariance_type="diag",
        tol=0.03,
        reg_covar=_LEAST_VARIANCE,
        init_params="random_from_data",
        means_init=dictionary.cluster(points, gaussians, seed),
        random_state=seed,
    ).fit(points)
    arrays = (fitted.weights_, fitted.means_, fitted.covariances_)
    return Mixture(axes, *(array.astype(float32) for array in arrays))


def fisher_vector(described: Described, grid: Grid, mixture: Mixture) -> Floats:
    """Return, region after region, a unit vector of the means' gradients, then the variances'."""
    priors, means, variances = (
        array.astype(np.float64)
        for array in (mixture.priors[:, None], mixture.means, mixture.variances)
    )
    # A log density is linear in [1, x, x^2], and the gradients need only the sums of those terms.
    constant = np.log(priors) - (means**2 / variances + np.log(variances)).sum(1, keepdims=True) / 2
    coefficients = np.hstack([constant, means / variances, -0.5 / variances]).astype(float32)
    sums = np.zeros((grid.cells, *coefficients.shape))
    for tile, descriptors in described:
        points = dictionary.project(dictionary.joined(descriptors), mixture.axes)
        terms = np.hstack([np.ones((len(points), 1), float32), points, points * points])
        sums[tile.cell] += _posteriors(coefficients @ terms.T) @ terms

    weight, first, second = np.split(regions(sums), [1, 1 + means.shape[1]], axis=2)
    by_mean = (first - weight * means) / np.sqrt(variances * priors)
    spread = (second - 2 * means * first + weight * means**2) / variances
    by_variance = (spread - weight) / np.sqrt(2 * priors)
    vectors = signed_root(np.hstack([by_mean, by_variance]).reshape(len(weight), -1))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
    return vectors.astype(float32).ravel()


def _posteriors(log_densities: Floats) -> Floats:
    """Normalise each column of (gaussians, patches)."""
    log_densities -= log_densities.max(axis=0)
    # The floor keeps out subnormal numbers, which are slow.
    posteriors: Floats = np.exp(np.maximum(log_densities, -30))
    posteriors /= posteriors.sum(axis=0)
    posteriors *= posteriors >= _LEAST_POSTERIOR
    return posteriors


@dataclass(frozen=True)
class Fisher:
    mixture: Mixture
    grid: Grid

    def encode(self, pixels: Pixels) -> Encoding:
        described = describe(pixels, dictionary.LOCAL, self.grid)
        return Encoding(fisher_vector(described, self.grid, self.mixture).astype(np.float16))


def prepare(name: str, preparation: Preparation) -> bytes:
    return pack_arrays(vars(learn(dictionary.archive_sample(name, preparation), GAUSSIANS)))


def load(name: str, parameters: bytes, models: Path) -> Fisher:
    return Fisher(Mixture(**read_arrays(parameters)), dictionary.grid_of(name))
