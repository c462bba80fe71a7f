"""Walks a IIIF manifest or collection, and yields an entry for each canvas that has an image."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from borso.errors import BorsoError, InvalidInput, TooLarge
from borso.imaging.source import Box
from indexer.sources import iiif_documents as documents
from indexer.sources.entries import Description, Entry, Problem, Region, identifier
from indexer.sources.fetching import Fetcher
from indexer.sources.iiif_documents import Mark, Painting
from indexer.sources.iiif_downloads import Downloads
from indexer.sources.iiif_sizes import base_of, may_cut, service_of, typed
from indexer.sources.iiif_values import Node, id_of, is_a, resolved

MAX_DOCUMENT_BYTES = 100 * 10**6
MAX_REGIONS = 200  # on one canvas
# More canvases than this are the pages of a book, which a search should find from one another.
MOST_VIEWS = 20


class IiifWalk:
    """`complete` stays true while every manifest has been read, and only then may one prune."""

    def __init__(
        self,
        fetcher: Fetcher,
        report: Callable[[Problem], object],
        *,
        max_depth: int,
        max_file_bytes: int,
        max_documents: int,
    ) -> None:
        self.complete = True
        self._fetcher = fetcher
        self._report = report
        self._max_depth = max_depth
        self._downloads = Downloads(fetcher, self._read, max_file_bytes)
        self._max_documents = max_documents
        self._visited: set[str] = set()
        self._keys: set[str] = set()

    def manifests(self, document: Node, url: str) -> Iterator[list[tuple[Entry, Description]]]:
        if not is_a(document, "manifest", "collection"):
            raise InvalidInput(f"{url} is JSON, but {_not_importable(document)}.")
        self._visited |= {url, id_of(document)}
        return self._walk(document, url, 1)

    def _walk(self, node: Node, url: str, depth: int) -> Iterator[list[tuple[Entry, Description]]]:
        if is_a(node, "manifest"):
            yield list(self._entries(node, url))
            return
        if depth > self._max_depth:
            self._miss(url, f"collections nest deeper than the limit of {self._max_depth}")
            return
        if (total := node.get("total")) and isinstance(total, int) and total > self._max_documents:
            raise self._too_many()
        page: tuple[Node, str] | None = node, url
        while page:
            node, url = page
            for member in documents.members_of(node):
                if found := self._follow(member, url):
                    yield from self._walk(*found, depth + 1)
            following = documents.next_page_of(node)
            page = self._follow(following, url) if following else None

    def _follow(self, reference: Node, base: str) -> tuple[Node, str] | None:
        url = resolved(base, id_of(reference))
        if url in self._visited:
            return None
        if len(self._visited) > self._max_documents:
            raise self._too_many()
        self._visited.add(url)
        if is_a(reference, "collection") and documents.members_of(reference):
            return reference, url
        try:
            document = self._read(url)
        except BorsoError as error:
            self._miss(url, str(error))
            return None
        if is_a(document, "manifest", "collection"):
            return document, url
        self._miss(url, _not_importable(document))
        return None

    def _too_many(self) -> TooLarge:
        return TooLarge(
            f"This collection has more than the limit of {self._max_documents:,} manifests: "
            "import the collections inside it one by one."
        )

    def _miss(self, url: str, reason: str) -> None:
        self.complete = False
        self._report(Problem(url, reason))

    def _read(self, url: str) -> Node:
        return documents.parse(self._fetcher.read(url, MAX_DOCUMENT_BYTES), url)

    def _entries(self, manifest: Node, url: str) -> Iterator[tuple[Entry, Description]]:
        address, title = id_of(manifest) or url, documents.label_of(manifest)
        canvases = documents.canvases_of(manifest)
        if not canvases:
            self._report(Problem(url, "the manifest has no canvas with an image"))
        has_views = len(canvases) <= MOST_VIEWS and not documents.is_paged(manifest)
        shared = defaultdict(list)
        for annotation in self._annotations(manifest, url):
            shared[documents.canvas_id_in(annotation)].append(annotation)
        for position, canvas in enumerate(canvases, 1):
            label = documents.label_of(canvas) or (str(position) if canvases[1:] else "")
            name = " / ".join(" ".join(part.split())[:150] for part in (title, label) if part)
            key = id_of(canvas)
            if not key or key in self._keys:  # some publishers number every manifest's alike
                key = f"{address}#canvas={position}"
            self._keys.add(key)
            paintings = documents.paintings_of(canvas)
            if not paintings:
                self._report(Problem(name or key, "the canvas has no image"))
                continue
            main, *overlays = paintings
            if overlays:
                reason = f"{len(overlays)} more images lie on the canvas; the largest was imported"
                self._report(Problem(name or key, reason))
            annotations = shared[id_of(canvas)] + self._annotations(canvas, url)
            marks = [mark for it in annotations if (mark := documents.mark_of(it, canvas))]
            service = service_of(main.image)
            if main.crop and not may_cut(service):
                reason = (
                    "the canvas shows a part of its image, which the server cannot cut out; "
                    "the whole was imported, without regions"
                )
                self._report(Problem(name or key, reason))
                main, marks = replace(main, crop=None), [it for it in marks if it.box is None]
            entry = Entry(
                identifier(key),
                identifier(name or key),
                copy_to=partial(self._downloads.download, main, url),
                stamp=f"{base_of(service) if service else id_of(main.image)} {main.crop or ''}",
                canvas=_link(address, canvas, main),
                regions=self._regions(name, marks),
            )
            metadata = documents.metadata_of(manifest, canvas) | {"manifest": address}
            tags = tuple(tag for mark in marks if mark.box is None for tag in mark.tags)
            yield (
                entry,
                Description(
                    metadata, identifier(address) if has_views else None, tags={"IIIF": tags}
                ),
            )

    def _annotations(self, holder: Node, base: str) -> list[Node]:
        found = []
        for page in documents.annotation_pages_of(holder):
            listed = documents.annotations_of(page)
            if listed is None:
                url = resolved(base, id_of(page))
                try:
                    listed = documents.annotations_of(self._read(url))
                except BorsoError as error:
                    self._miss(url, str(error))
            found += listed or []
        return found

    def _regions(self, name: str, marks: list[Mark]) -> tuple[Region, ...]:
        by_box: dict[Box, list[Mark]] = defaultdict(list)
        for mark in marks:
            if mark.box:
                by_box[mark.box].append(mark)
        if len(by_box) > MAX_REGIONS:
            reason = f"{len(by_box):,} regions are marked; the limit is {MAX_REGIONS} on a canvas"
            self._report(Problem(name, reason))
            return ()
        return tuple(
            Region(
                box,
                tuple(tag for mark in same for tag in mark.tags),
                "\n".join(mark.note for mark in same if mark.note),
            )
            for box, same in by_box.items()
        )


def _not_importable(document: Node) -> str:
    kind = document.get("type") or document.get("@type")
    cause = f"its type is {kind!r:.80}" if kind else "it has no type"
    if document.get("protocol") == "http://iiif.io/api/image":
        cause = "it is one image's info.json"
    return f"not a IIIF manifest or collection: {cause}"


def _link(manifest: str, canvas: Node, painting: Painting) -> dict[str, Any]:
    width, height = documents.size_of(canvas)
    service = service_of(painting.image)
    return {
        "manifest": manifest,
        "canvas": id_of(canvas) or manifest,
        "width": width,
        "height": height,
        "area": list(painting.area or (0, 0, width, height)),
        "image": id_of(painting.image),
        "service": service and typed(service),
    } | ({"crop": list(painting.crop)} if painting.crop else {})
