"""What every descriptor provides.

A descriptor is a module with `load(name, parameters, models) -> Encoder`. One that has weights or
a dictionary also has `prepare(name, preparation) -> bytes`, which runs once, when it is added.
Those bytes are the `parameters`: they are kept in SQL and are part of the descriptor's identity.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from borso.progress import Progress

Pixels = NDArray[np.uint8]
"""An upright sRGB picture, (height, width, 3)."""


@dataclass(frozen=True)
class Encoding:
    """One picture under one descriptor, exactly as it is stored."""

    vector: NDArray[np.float16]
    """(dimension,), compared by cosine or L2; empty for local features."""
    detail: bytes = b""
    """What re-ranking needs (Gaussians, keypoints), in the descriptor's own packing."""


class Encoder(Protocol):
    """Safe to call from several threads at once."""

    def encode(self, pixels: Pixels) -> Encoding: ...


@runtime_checkable
class TextEncoder(Protocol):
    """An encoder that also places words among the pictures."""

    def encode_text(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Return one unit vector a text, (len(texts), dimension)."""


@dataclass(frozen=True)
class Preparation:
    """What `prepare` may draw on."""

    models: Path
    """Where large files are cached."""
    sample: Callable[[int], Iterable[Pixels]]
    """Yields up to that many of the archive's pictures, chosen for visual variety."""
    progress: Progress
    weights: Path | None = None
    """A folder with the publisher's files, for a machine that is offline."""
