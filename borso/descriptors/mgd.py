"""The Multivariate Gaussian Descriptor as Grana et al. define it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from borso.descriptors.contract import Encoder, Encoding, Pixels
from borso.descriptors.gaussian import embed, pack
from borso.descriptors.grid import Grid
from borso.descriptors.local import Described, describe
from borso.descriptors.moments import Moments
from borso.descriptors.tuned_mgd import TunedMgd

RIDGE = 1e-4  # the paper names none; a flat region's covariance is singular without one


@dataclass(frozen=True)
class Mgd:
    local: str
    grid: Grid

    def encode(self, pixels: Pixels) -> Encoding:
        return encode_described(describe(pixels, self.local, self.grid), self.grid)


def encode_described(described: Described, grid: Grid) -> Encoding:
    """Embed a Gaussian for each channel of each region, and keep those of the whole picture."""
    tiles = iter(described)
    tile, descriptors = next(tiles)
    channels, _, dimension = descriptors.shape
    moments = Moments(grid.cells, channels, dimension)
    moments.add(descriptors, tile.cell)
    for tile, descriptors in tiles:
        moments.add(descriptors, tile.cell)
    gaussians = moments.gaussians(RIDGE)
    vector = np.concatenate([embed(gaussian) for gaussian in gaussians])
    return Encoding(vector.astype(np.float16), pack(gaussians[:channels]))


_PRESETS: dict[str, Encoder] = {
    "mgd": TunedMgd(),
    "mgd-sift": Mgd("sift", Grid()),
    "mgd-rgbsift": Mgd("rgbsift", Grid()),
    "mgd-pyramid": Mgd("rgbsift", Grid(pyramid=True)),
}


def load(name: str, parameters: bytes, models: Path) -> Encoder:
    return _PRESETS[name]
