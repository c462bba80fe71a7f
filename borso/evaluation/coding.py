"""From a picture to cached encodings. These functions run in isolated processes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from borso.archive.originals import Picture, obtain_preview
from borso.arrays import Arrays, Halves
from borso.descriptors import bovw, dictionary, fisher, mgd, presets
from borso.descriptors.contract import Encoding
from borso.descriptors.grid import Grid
from borso.descriptors.local import Described, describe
from borso.descriptors.presets import Recipe
from borso.errors import Conflict, UnreadableImage
from borso.evaluation.cache import Cache
from borso.evaluation.methods import Method
from borso.imaging.previews import Preview, make_preview, thumbnail
from borso.imaging.source import Limits

CACHE_EMPTIED = "The evaluation's cache was emptied while it ran. Run it again."


@dataclass(frozen=True)
class Coder:
    """A method, with its weights or dictionary."""

    method: Method
    identity: str
    recipe: Recipe | None = None
    dictionary: str | None = None
    """Its key in the cache."""

    def key(self, content: str) -> str:
        return f"encodings/{self.identity}/{content}"


def preview_of(source: Path | Picture, limits: Limits) -> Preview:
    if isinstance(source, Path):
        return make_preview(source, limits=limits)
    return obtain_preview(source)


def thumbnail_of(source: Path | Picture, limits: Limits, size: int) -> bytes:
    return thumbnail(preview_of(source, limits).jpeg, size)


def patches_of(
    source: Path | Picture, limits: Limits, local: str, grid: Grid, count: int, seed: int
) -> Halves:
    """Local descriptors in random order, so that any prefix is a fair sample too."""
    pixels = preview_of(source, limits).pixels
    return dictionary.draw([pixels], local, grid, count, seed).astype(np.float16)


def encode(
    source: Path | Picture, limits: Limits, content: str, coders: Sequence[Coder], cache: Cache
) -> None:
    """Decode once, and extract each local descriptor once for all of its dictionaries."""
    pixels = preview_of(source, limits).pixels
    sharing: dict[tuple[str, Grid], list[Coder]] = defaultdict(list)
    for coder in coders:
        if coder.recipe:
            _keep(cache, coder, content, presets.load(coder.recipe).encode(pixels))
        elif coder.method.local and coder.method.grid:
            sharing[coder.method.local, coder.method.grid].append(coder)
    for (local, grid), group in sharing.items():
        described = list(describe(pixels, local, grid))
        joined = [(tile, dictionary.joined(values)[None]) for tile, values in described]
        for coder in group:
            if coder.dictionary is None:
                encoding = mgd.encode_described(described, grid)
            else:
                encoding = _pool(joined, grid, coder, _dictionary(cache, coder))
            _keep(cache, coder, content, encoding)


def _pool(described: Described, grid: Grid, coder: Coder, arrays: Arrays) -> Encoding:
    if coder.method.pooling == "fisher":
        vector = fisher.fisher_vector(described, grid, fisher.Mixture(**arrays))
    else:
        shares = bovw.histogram(described, grid, bovw.Vocabulary(**arrays))
        vector = np.sqrt(shares / shares.sum())
    return Encoding(vector.astype(np.float16))


@lru_cache(maxsize=512)
def _dictionary(cache: Cache, coder: Coder) -> Arrays:
    if (arrays := cache.get(str(coder.dictionary))) is None:
        raise Conflict(CACHE_EMPTIED)
    return arrays


def _keep(cache: Cache, coder: Coder, content: str, encoding: Encoding) -> None:
    if not np.isfinite(encoding.vector).all():
        raise UnreadableImage(f"{coder.method} gave values that are not finite.")
    detail = np.frombuffer(encoding.detail, np.uint8)
    cache.put(coder.key(content), {"vector": encoding.vector, "detail": detail})
