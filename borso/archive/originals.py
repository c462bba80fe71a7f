"""The one path from a stored picture to pixels. It runs in isolated processes, without SQL."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from borso.catalog.store import Store, original_key, preview_key
from borso.errors import Conflict, UnreadableImage
from borso.imaging.decoding import decoding_memory
from borso.imaging.previews import Preview, make_preview, read_preview, render
from borso.imaging.source import Box, Limits


class OriginalMissing(Conflict):
    """The original has moved, changed or is on a disk that is not mounted."""


def file_stamp(status: os.stat_result) -> str:
    """Equal stamps let us trust a file's hash without reading it again."""
    return f"{status.st_size}:{status.st_mtime_ns}"


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def box_text(box: Box | None) -> str:
    return ",".join(map(str, box)) if box else ""


def box_from_text(text: str) -> Box | None:
    if not text:
        return None
    x, y, width, height = map(int, text.split(","))
    return x, y, width, height


@dataclass(frozen=True)
class Picture:
    """A picture, and all that a process needs to reach its pixels."""

    id: int
    store: Store
    limits: Limits
    sha256: str
    page: int
    box: Box | None
    size: tuple[int, int] | None
    """Width and height; None until it has been decoded."""
    stored: bool
    locations: tuple[tuple[str, str | None], ...]
    """Paths in imported folders, each with the stamp that it had when it was hashed."""

    @property
    def preview_key(self) -> str:
        return preview_key(self.sha256, self.page, box_text(self.box))


@contextmanager
def original(picture: Picture) -> Iterator[Path]:
    """A path that holds the very bytes that were catalogued, from start to end of the block."""
    with ExitStack() as stack:
        path = None
        if picture.stored:
            with suppress(FileNotFoundError):
                path = stack.enter_context(picture.store.local(original_key(picture.sha256)))
        path = path or _unchanged_location(picture)
        stamp = _stamp_of(path)
        try:
            yield path
        finally:
            if _stamp_of(path) != stamp:
                raise OriginalMissing("The file changed while it was being read. Import it again.")


def _stamp_of(path: Path) -> str | None:
    with suppress(OSError):
        return file_stamp(path.stat())
    return None


def _unchanged_location(picture: Picture) -> Path:
    fault = "is missing from the file store. Upload it again, or restore a backup."
    for location, stamp in picture.locations:
        path = Path(location)
        try:
            with path.open("rb"):
                if _stamp_of(path) == stamp or file_hash(path) == picture.sha256:
                    return path
            fault = "has changed since it was imported. Import its folder again."
        except OSError as error:
            fault = f"cannot be read ({error.strerror}). Mount its folder and import it again."
    raise OriginalMissing(f"The original file {fault}")


def memory_to_decode(picture: Picture) -> int:
    """An estimate for the budget of parallel decodes."""
    if picture.locations and not picture.stored:
        return decoding_memory(Path(picture.locations[0][0]))
    path = picture.store.path(original_key(picture.sha256))
    return decoding_memory(path) if path else 0


def obtain_preview(picture: Picture) -> Preview:
    """The stored preview, made from the original if it is new, lost or damaged."""
    if picture.size:
        with suppress(FileNotFoundError, UnreadableImage):
            jpeg = picture.store.get(picture.preview_key)
            return Preview(jpeg, read_preview(jpeg), *picture.size)
    preview = cut_preview(picture, picture.box)
    picture.store.put(picture.preview_key, preview.jpeg, durable=False)
    return preview


def cut_preview(picture: Picture, box: Box | None) -> Preview:
    """The preview of a box on the picture's page, cut from the original at full resolution."""
    with original(picture) as path:
        return make_preview(path, page=picture.page, box=box, limits=picture.limits)


def render_original(picture: Picture, box: Box | None, size: int) -> bytes:
    with original(picture) as path:
        return render(path, page=picture.page, box=box, size=size, limits=picture.limits)
