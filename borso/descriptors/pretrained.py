"""Building a pretrained model's graphs once, and keeping them under the models folder."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from safetensors import SafetensorError

from borso.descriptors import checkpoint as checkpoints
from borso.descriptors.checkpoint import Checkpoint, Release
from borso.descriptors.contract import Preparation
from borso.descriptors.presets import Recipe
from borso.errors import InvalidInput, Unavailable


@dataclass(frozen=True)
class Pretrained:
    name: str
    release: Release
    writers: dict[str, Callable[[Checkpoint, Path], object]]
    """By the name of each file that the encoder needs, what writes it."""

    def prepare(self, preparation: Preparation) -> bytes:
        """Build every file anew, which also mends damaged ones. Return the weights' hash."""
        if preparation.weights is None:
            checkpoint = checkpoints.download(self.release, preparation.progress)
        else:
            checkpoint = checkpoints.in_folder(self.release, preparation.weights)
        parameters = checkpoint.digest.encode()
        folder = self._folder(parameters, preparation.models)
        with _lock(folder):
            self._build(
                checkpoint,
                folder,
                lambda done: preparation.progress("Building the model", done, len(self.writers)),
            )
        return parameters

    def built(self, parameters: bytes, models: Path) -> Path:
        """Return the folder of built files, rebuilding them if that needs no download."""
        folder = self._folder(parameters, models)
        if self._is_complete(folder):
            return folder
        published = parameters.decode() == self.release.digest
        checkpoint = checkpoints.already_downloaded(self.release) if published else None
        if checkpoint is not None:
            with _lock(folder):
                if not self._is_complete(folder) and checkpoint.digest == self.release.digest:
                    self._build(checkpoint, folder, lambda done: None)
        if not self._is_complete(folder):
            raise Unavailable(
                f"The {self.name} model is not on this machine. Run `borso descriptors add "
                f"{self.name}{'' if published else ' --weights FOLDER'}` here, or copy "
                f"{folder.name} into the models folder from a machine that has it."
            )
        return folder

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Around the opening of built files."""
        try:
            yield
        except Exception as error:  # ONNX Runtime's errors share no other base class
            raise Unavailable(
                f"The {self.name} model's files cannot be read ({type(error).__name__}). "
                f"Run `borso descriptors add {self.name}` to build them again."
            ) from error

    def _folder(self, parameters: bytes, models: Path) -> Path:
        return models / Recipe(self.name, parameters).identity

    def _is_complete(self, folder: Path) -> bool:
        return all((folder / file).is_file() for file in self.writers)

    def _build(self, checkpoint: Checkpoint, folder: Path, report: Callable[[int], None]) -> None:
        """Files take their names only once all are on the disk, so no reader sees half of one."""
        draft = folder.with_suffix(".draft")
        draft.mkdir(exist_ok=True)
        try:
            for done, (file, write) in enumerate(self.writers.items()):
                report(done)
                try:
                    write(checkpoint, draft / file)
                except (SafetensorError, LookupError, ValueError) as error:
                    raise InvalidInput(
                        f"{checkpoint.folder} does not hold a whole copy of "
                        f"{self.release.repository}: {error}"
                    ) from error
                with (draft / file).open("rb+") as written:
                    os.fsync(written.fileno())
            report(len(self.writers))
            folder.mkdir(exist_ok=True)
            for file in self.writers:
                (draft / file).replace(folder / file)
        except OSError as error:
            raise Unavailable(f"Could not build the {self.name} model: {error}") from error
        finally:
            shutil.rmtree(draft)


def _lock(folder: Path) -> FileLock:
    folder.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(folder.with_suffix(".lock"))
