"""The Multivariate Gaussian Descriptor of Grana et al."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from borso.descriptors.contract import Encoding, Pixels
from borso.descriptors.gaussian import Gaussian, embed, pack
from borso.descriptors.grid import Grid, regions
from borso.descriptors.sift import dense_sift

OPPONENT = np.array([[1, 1, 1], [1, -1, 0], [1, 1, -2]]) / np.sqrt([[3], [2], [6]])


@dataclass(frozen=True)
class Mgd:
    name: str

    def encode(self, pixels: Pixels) -> Encoding:
        small = self.name == "mgd"
        grid = Grid(49_000, step=4) if small else Grid(pyramid=self.name == "mgd-pyramid")
        image = grid.resize(pixels).astype(np.float32) / 255
        if small:
            image = cv2.transform(image, OPPONENT)
        if self.name == "mgd-sift":
            image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        planes = cv2.split(image)
        counts, sums = np.zeros(grid.cells), np.zeros((grid.cells, len(planes), 128))
        products = np.zeros((grid.cells, len(planes), 128, 128))
        for tile, values in dense_sift(planes, grid):
            counts[tile.cell] += values.shape[1]
            sums[tile.cell] += np.ones(values.shape[1], np.float32) @ values
            products[tile.cell] += values.transpose(0, 2, 1) @ values
        ridge = np.eye(128) * (1e-5 if small else 1e-4)
        gaussians = [
            Gaussian(s / n, (p - np.outer(s, s) / n) / (n - 1) + ridge)
            for n, ss, ps in zip(regions(counts), regions(sums), regions(products), strict=True)
            for s, p in zip(ss, ps, strict=True)
        ]
        vector = np.concatenate([embed(gaussian) for gaussian in gaussians])
        return Encoding(vector.astype(np.float16), pack(gaussians[: len(values)]))


def load(name: str, parameters: bytes, models: Path) -> Mgd:
    return Mgd(name)
