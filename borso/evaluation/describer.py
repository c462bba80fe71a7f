"""Encodings for a dataset: from the archive, from the cache, or computed on every core."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from borso.archive.archive import Archive
from borso.archive.descriptors import added_descriptors, recipe_of
from borso.archive.encodings import load_details, load_vectors
from borso.archive.originals import OriginalMissing, file_hash, memory_to_decode
from borso.arrays import Halves
from borso.descriptors import presets
from borso.descriptors.contract import Encoding, Preparation
from borso.errors import Conflict, InvalidInput, TooLarge
from borso.evaluation import coding
from borso.evaluation.cache import Cache, digest
from borso.evaluation.coding import Coder
from borso.evaluation.dataset import Dataset, Item
from borso.evaluation.methods import Method
from borso.imaging.decoding import decoding_memory
from borso.progress import Progress

Task = TypeVar("Task")
Result = TypeVar("Result")

_MOST_ANALYSES = 4  # at once; each holds a copy of its vectors


@dataclass(frozen=True)
class Encoded:
    """A dataset under one method."""

    method: Method
    vectors: Halves
    details: Sequence[bytes]


class Describer:
    def __init__(self, archive: Archive, progress: Progress) -> None:
        self.archive, self.progress = archive, progress
        self.cache = Cache(archive.folder / "evaluation-cache")
        self._failures: dict[object, str] = {}
        with archive.database.read() as connection:
            self.added = {each.name: each for each in added_descriptors(connection)}

    def each(
        self, activity: str, work: Callable[[Task], Result], tasks: Sequence[Task], threads: int = 0
    ) -> list[Result]:
        """`work` on every task, in threads, with progress."""
        threads = threads or min(self.archive.settings.workers, _MOST_ANALYSES, len(tasks) or 1)
        pool = ThreadPoolExecutor(threads)
        results: list[Result] = []
        try:
            with threadpool_limits(1 if threads > 1 else None):
                self.progress(activity, 0, len(tasks))
                for result in pool.map(work, tasks):
                    results.append(result)
                    self.progress(activity, len(results), len(tasks))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        return results

    def each_image(
        self, activity: str, work: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result | None]:
        """An image that cannot be read gives None, and `readable` leaves it out from then on."""

        def attempt(item: Item) -> Result | None:
            try:
                return work(item)
            except (InvalidInput, TooLarge, OriginalMissing) as error:
                self._failures[item.source] = str(error)
            except OSError as error:
                self._failures[item.source] = f"It cannot be read: {error.strerror}."
            return None

        return self.each(activity, attempt, items, self.archive.decoder.slots + 1)

    def isolated(self, function: Callable[..., Result], item: Item, *arguments: Any) -> Result:
        """Call one of `coding`'s functions on the image, in another process."""
        source = item.source
        memory = decoding_memory(source) if isinstance(source, Path) else memory_to_decode(source)
        limits = self.archive.limits
        return self.archive.decoder.run(function, source, limits, *arguments, memory=memory)

    def readable(self, dataset: Dataset) -> Dataset:
        failed = (item for item in dataset.items if item.source in self._failures)
        return dataset.without({item.name: self._failures[item.source] for item in failed})

    def read(self, dataset: Dataset) -> Dataset:
        """The images that can be decoded, each with its `content` and its default encoding."""
        contents = self.each_image("Reading", _content, dataset.items)
        items = [replace(i, content=c or "") for i, c in zip(dataset.items, contents, strict=True)]
        dataset = self.readable(replace(dataset, items=items))
        return self.encode(dataset, [self.coder(Method(presets.DEFAULT))])

    def looks(self, dataset: Dataset) -> Halves:
        """The default vectors, by which the service judges visual variety."""
        return self.load(dataset, self.coder(Method(presets.DEFAULT))).vectors

    def coder(self, method: Method) -> Coder:
        """For a method without a dictionary."""
        if method.local:
            return Coder(method, digest(method, presets.preset("mgd-rgbsift").version))
        if method.name in self.added:
            recipe = recipe_of(self.archive, self.added[method.name].id)
        else:
            preparation = Preparation(self.archive.models, lambda count: (), self.progress)
            recipe = presets.prepare(method.name, preparation)
        return Coder(method, recipe.identity, recipe)

    def encode(self, dataset: Dataset, coders: Sequence[Coder]) -> Dataset:
        """Compute what is missing, and return the images for which that worked."""

        def fill(item: Item) -> None:
            if missing := [coder for coder in coders if self._find(item, coder) is None]:
                self.isolated(coding.encode, item, item.content, missing, self.cache)

        self.each_image("Encoding", fill, dataset.items)
        return self.readable(dataset)

    def load(self, dataset: Dataset, coder: Coder) -> Encoded:
        found = [self._find(item, coder) for item in dataset.items]
        encodings = [encoding for encoding in found if encoding]
        if len(encodings) < len(found):
            raise Conflict(coding.CACHE_EMPTIED)
        vectors = np.stack([encoding.vector for encoding in encodings])
        return Encoded(coder.method, vectors, [encoding.detail for encoding in encodings])

    def _find(self, item: Item, coder: Coder) -> Encoding | None:
        if item.image_id and coder.recipe and (descriptor := self.added.get(coder.recipe.name)):
            with self.archive.database.read() as connection:
                _, vectors = load_vectors(connection, descriptor, [item.image_id])
                details = load_details(connection, descriptor, [item.image_id])
            if len(vectors):
                return Encoding(vectors[0], details.get(item.image_id, b""))
        arrays = self.cache.get(coder.key(item.content))
        return Encoding(arrays["vector"], arrays["detail"].tobytes()) if arrays else None


def _content(item: Item) -> str:
    source = item.source
    if isinstance(source, Path):
        return digest(file_hash(source), 0, None)
    return digest(source.sha256, source.page, source.box)
