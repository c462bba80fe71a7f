"""Running a built graph on ONNX Runtime."""

import os
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from borso.descriptors.contract import Encoding, Pixels

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, on import

import onnxruntime


class Tower:
    """One array in, one unit vector out."""

    def __init__(self, graph: Path | bytes) -> None:
        options = onnxruntime.SessionOptions()
        in_pool = os.environ.get("OMP_NUM_THREADS") == "1"
        options.intra_op_num_threads = 1 if in_pool else cv2.getNumberOfCPUs()
        # Spinning threads would take cores from the indexer and from other requests.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self.shape: list[int] = self._session.get_inputs()[0].shape

    def __call__(self, array: NDArray[Any]) -> NDArray[np.float32]:
        vector: NDArray[np.float32] = self._session.run(None, {"input": array})[0].ravel()
        return vector / np.linalg.norm(vector)


class ImageEncoder:
    """Squeezes the whole picture into the tower's square: a crop would lose a scroll's ends."""

    def __init__(self, tower: Tower, resampling: Image.Resampling) -> None:
        self._tower = tower
        self._resampling = resampling

    def encode(self, pixels: Pixels) -> Encoding:
        side = self._tower.shape[0]
        square = Image.fromarray(pixels).resize((side, side), self._resampling)
        return Encoding(self._tower(np.asarray(square)).astype(np.float16))
