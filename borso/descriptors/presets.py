"""The descriptors by name. A method's module is imported only when it is used."""

import hashlib
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib import import_module
from pathlib import Path
from typing import Literal

from borso.descriptors.contract import Encoder, Preparation
from borso.errors import InvalidInput

DEFAULT = "mgd"


@dataclass(frozen=True)
class Preset:
    name: str
    module: str
    kind: Literal["gaussian", "vector", "local"]
    gives: str
    costs: str
    merit: int = 0
    """Of the complete descriptors, the one of highest merit serves requests that name none."""
    reads_text: bool = False
    version: int = 1
    """Raise it when the same pixels would give other values."""


PRESETS = {
    preset.name: preset
    for preset in (
        Preset("mgd", "mgd", "gaussian", "Similar colour, texture and style.", "Always on.", 1),
        Preset("mgd-sift", "mgd", "gaussian", "The paper's grey MGD.", "34 KB an image."),
        Preset("mgd-rgbsift", "mgd", "gaussian", "The paper's colour MGD.", "101 KB an image."),
        Preset(
            "mgd-pyramid", "mgd", "gaussian", "The paper's MGD for concepts.", "453 KB an image."
        ),
        Preset("bovw", "bovw", "vector", "A bag of visual words.", "Learns a dictionary."),
        Preset(
            "bovw-pyramid", "bovw", "vector", "A bag of words a region.", "Learns a dictionary."
        ),
        Preset("fisher", "fisher", "vector", "Improved Fisher vectors.", "Learns a dictionary."),
        Preset(
            "fisher-pyramid",
            "fisher",
            "vector",
            "A Fisher vector a region.",
            "Learns a dictionary.",
        ),
        Preset(
            "keypoints",
            "keypoints",
            "local",
            "Finds the same work from a photograph, a re-scan or a detail.",
            "No download.",
        ),
        Preset("dinov2", "dinov2", "vector", "Similar objects and forms.", "An 88 MB download.", 2),
        Preset(
            "siglip2",
            "siglip2",
            "vector",
            "The best similar images and suggestions, and search by words.",
            "A 1.5 GB download.",
            merit=3,
            reads_text=True,
        ),
    )
}


def preset(name: str) -> Preset:
    if name not in PRESETS:
        raise InvalidInput(f"There is no descriptor {name!r}. Choose from {', '.join(PRESETS)}.")
    return PRESETS[name]


@dataclass(frozen=True)
class Recipe:
    """All that any process needs to rebuild an encoder."""

    name: str
    parameters: bytes = b""
    models: Path = Path()

    @cached_property
    def identity(self) -> str:
        """Vectors of different identities never mix."""
        digest = hashlib.sha256(self.parameters).hexdigest()[:12]
        return f"{self.name}-v{preset(self.name).version}-{digest}"


def prepare(name: str, preparation: Preparation) -> Recipe:
    """Fetch the weights or learn the dictionary, if the descriptor has any."""
    method = import_module(f"borso.descriptors.{preset(name).module}")
    parameters = method.prepare(name, preparation) if hasattr(method, "prepare") else b""
    return Recipe(name, parameters, preparation.models)


@lru_cache(maxsize=len(PRESETS))
def load(recipe: Recipe) -> Encoder:
    method = import_module(f"borso.descriptors.{preset(recipe.name).module}")
    encoder: Encoder = method.load(recipe.name, recipe.parameters, recipe.models)
    return encoder
