"""The pure function that the worker maps over pictures, here or on a cluster."""

import logging
from dataclasses import dataclass

import numpy as np

from borso.archive.originals import OriginalMissing, Picture, obtain_preview
from borso.descriptors import presets
from borso.descriptors.contract import Encoding, Pixels, TextEncoder
from borso.descriptors.presets import Recipe
from borso.errors import BorsoError, Unavailable

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Task:
    picture: Picture
    recipes: dict[int, Recipe]
    """By the descriptor's id."""
    priority: int


@dataclass(frozen=True)
class Failure:
    reason: str
    transient: bool
    """The file's bytes are not to blame, so importing it again is worth a try."""


@dataclass(frozen=True)
class Outcome:
    size: tuple[int, int] | None
    results: dict[int, Encoding | Failure]


def failed(task: Task, error: Exception) -> Outcome:
    return Outcome(None, dict.fromkeys(task.recipes, _failure(error)))


def _failure(error: Exception) -> Failure:
    if isinstance(error, BorsoError):
        return Failure(str(error), isinstance(error, OriginalMissing | Unavailable))
    log.error("Encoding failed", exc_info=error)
    return Failure(f"Encoding failed unexpectedly ({type(error).__name__}); see the log.", True)


def encode_picture(task: Task) -> Outcome:
    """Decode once, and encode for every descriptor that is waiting."""
    preview = obtain_preview(task.picture)
    results = {id_: _encode(recipe, preview.pixels) for id_, recipe in task.recipes.items()}
    return Outcome((preview.width, preview.height), results)


def _encode(recipe: Recipe, pixels: Pixels) -> Encoding | Failure:
    try:
        encoding = presets.load(recipe).encode(pixels)
    except Exception as error:  # one descriptor's fault must not cost the others
        return Failure(_failure(error).reason, transient=True)
    if not np.isfinite(encoding.vector).all():
        return Failure(f"{recipe.name} gave values that are not finite.", transient=False)
    return encoding


def can_encode(recipe: Recipe) -> bool:
    """Whether the files that the descriptor needs are here and sound."""
    try:
        encoder = presets.load(recipe)
        encoder.encode(np.zeros((32, 32, 3), np.uint8))
        if isinstance(encoder, TextEncoder):
            encoder.encode_text(["lion"])
    except Unavailable:
        return False
    return True
