"""A publisher's files: downloading them, or finding them in a folder, and reading them."""

import hashlib
import json
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from borso.arrays import Floats
from borso.descriptors.onnx_graph import Linear
from borso.descriptors.transformer import Norm
from borso.errors import InvalidInput, Unavailable
from borso.progress import Progress

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # read when huggingface_hub is imported

WEIGHTS = "model.safetensors"


@dataclass(frozen=True)
class Release:
    """One revision of a repository on Hugging Face."""

    repository: str
    revision: str
    digest: str
    """The SHA-256 of its weights."""
    files: tuple[str, ...] = ("config.json", "preprocessor_config.json", WEIGHTS)


@dataclass(frozen=True)
class Checkpoint:
    folder: Path

    @cached_property
    def digest(self) -> str:
        with (self.folder / WEIGHTS).open("rb") as weights:
            return hashlib.file_digest(weights, "sha256").hexdigest()

    def settings(self, file: str = "config.json") -> dict[str, Any]:
        return dict(json.loads((self.folder / file).read_bytes()))

    def colour_statistics(self) -> tuple[Floats, Floats]:
        """The mean and deviation of R, G and B, from 0 to 1, that the model was trained with."""
        settings = self.settings("preprocessor_config.json")
        mean, deviation = np.array([settings["image_mean"], settings["image_std"]], np.float32)
        return mean, deviation

    def tensor(self, name: str) -> Floats:
        with safe_open(self.folder / WEIGHTS, "numpy") as weights:
            return np.asarray(weights.get_tensor(name), np.float32)

    def linear(self, name: str) -> Linear:
        return Linear(self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias"))

    def norm(self, name: str) -> Norm:
        return Norm(self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias"))


def in_folder(release: Release, folder: Path) -> Checkpoint:
    if missing := [file for file in release.files if not (folder / file).is_file()]:
        raise InvalidInput(
            f"{folder} lacks {', '.join(missing)}. Copy from {release.repository} on Hugging Face."
        )
    return Checkpoint(folder)


def already_downloaded(release: Release) -> Checkpoint | None:
    from huggingface_hub import try_to_load_from_cache

    paths = [
        try_to_load_from_cache(release.repository, file, revision=release.revision)
        for file in release.files
    ]
    return Checkpoint(Path(str(paths[0])).parent) if all(type(p) is str for p in paths) else None


def download(release: Release, progress: Progress) -> Checkpoint:
    """Fetch what Hugging Face's own cache lacks or has damaged. It keeps no partial file."""
    for afresh in (False, True):
        paths = [_fetch(release, file, progress, afresh) for file in release.files]
        checkpoint = Checkpoint(paths[0].parent)
        if checkpoint.digest == release.digest:
            return checkpoint
    raise Unavailable(f"{release.repository} arrived damaged: its checksum is wrong. Try again.")


def _fetch(release: Release, file: str, progress: Progress, afresh: bool) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils.tqdm import tqdm

    furthest = 0
    stops: list[Exception] = []

    class Bar(tqdm):
        """Draws nothing. One file may have two bars, for the network and for the disk."""

        def __init__(self, *, total: int | None = None, initial: int = 0, **_: Any) -> None:
            super().__init__(disable=True)  # type: ignore[no-untyped-call]
            self._done, self._size = initial, total or 0

        def update(self, n: int = 1) -> None:
            nonlocal furthest
            self._done += n
            furthest = max(furthest, min(self._done, self._size))
            try:
                progress(f"Downloading {file}", furthest, self._size)
            except Exception as stop:
                stops.append(stop)
                raise

    try:
        path = hf_hub_download(
            release.repository,
            file,
            revision=release.revision,
            force_download=afresh,
            tqdm_class=Bar,
        )
    except Exception as error:  # its several transports share no base class
        if stops:
            raise stops[0] from None
        raise Unavailable(
            f"Could not download {file} of {release.repository} ({error}). Try again, or copy "
            f"{', '.join(release.files)} to a folder and name it with --weights."
        ) from error
    return Path(path)
