"""Taking the archive's work out again, a batch at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from borso.archive.archive import Archive
from borso.archive.exports.iiif import annotation_chunks, manifest_chunks
from borso.archive.exports.rows import exported_batches
from borso.archive.exports.spreadsheet import csv_chunks
from borso.archive.scope import Scope, scope_ids
from borso.errors import Forbidden, InvalidInput

Format = Literal["csv", "jsonl", "annotations", "iiif"]


@dataclass(frozen=True)
class Export:
    file_name: str
    media_type: str
    chunks: Iterator[bytes]


def export(
    archive: Archive, scope: Scope, form: Format, *, ids: Sequence[int] = (), api: str
) -> Export:
    """The scope's images; or those of `ids` that are in it, in that order.

    `api` is the address at which readers of the IIIF forms reach Borso's API.
    """
    if scope.for_visitor:
        raise Forbidden("An export needs a key.")
    if form == "iiif":  # a canvas needs its size
        scope = replace(scope, status=scope.status or "ready")
    with archive.database.read() as connection:
        found = scope_ids(connection, archive, scope)
    wanted = np.array(list(dict.fromkeys(ids)), np.int64)
    chosen: list[int] = (wanted[np.isin(wanted, found)] if ids else found).tolist()
    if form == "csv":
        return Export("borso.csv", "text/csv; charset=utf-8", csv_chunks(archive, chosen))
    if form == "jsonl":
        return Export("borso.jsonl", "application/x-ndjson", _json_lines(archive, chosen))
    if form == "annotations":
        chunks = annotation_chunks(archive, chosen, api)
        return Export("annotations.json", "application/ld+json", chunks)
    if not chosen:
        raise InvalidInput("No indexed image matches, and a manifest needs at least one.")
    return Export("manifest.json", "application/ld+json", manifest_chunks(archive, chosen, api))


def _json_lines(archive: Archive, image_ids: Sequence[int]) -> Iterator[bytes]:
    for batch in exported_batches(archive, image_ids):
        yield "".join(f"{image.model_dump_json()}\n" for image in batch).encode()
