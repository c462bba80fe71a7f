"""The Multivariate Gaussian Descriptor of Grana et al."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from borso.descriptors.contract import Encoding, Pixels
from borso.descriptors.gaussian import Gaussian, embed, pack
from borso.descriptors.sift import dense_sift

OPPONENT = np.array([[1, 1, 1], [1, -1, 0], [1, 1, -2]]) / np.sqrt([[3], [2], [6]])


@dataclass(frozen=True)
class Mgd:
    name: str

    def encode(self, pixels: Pixels) -> Encoding:
        height, width = pixels.shape[:2]
        small = self.name == "mgd"
        scale = (49_000 / (height * width)) ** 0.5 if small else 640 / max(height, width)
        size = (max(64, round(width * scale)), max(64, round(height * scale)))
        image = (
            cv2.resize(
                pixels, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
            ).astype(np.float32)
            / 255
        )
        if small:
            image = cv2.transform(image, OPPONENT)
        if self.name == "mgd-sift":
            image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        centres, values = dense_sift(cv2.split(image), (4, 6, 8, 10), 4 if small else 3)
        masks = [slice(None)]
        if self.name == "mgd-pyramid":
            x, y = (centres / size).T
            masks += [2 * (y >= 0.5) + (x >= 0.5) == i for i in range(4)]
            masks += [(3 * y).astype(int) == i for i in range(3)]
        ridge = np.eye(128) * (1e-5 if small else 1e-4)
        gaussians = [
            Gaussian(d[mask].mean(axis=0, dtype=float), np.cov(d[mask].T, dtype=np.float32) + ridge)
            for mask in masks
            for d in values
        ]
        vector = np.concatenate([embed(gaussian) for gaussian in gaussians])
        return Encoding(vector.astype(np.float16), pack(gaussians[: len(values)]))


def load(name: str, parameters: bytes, models: Path) -> Mgd:
    return Mgd(name)
