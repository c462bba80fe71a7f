"""Reading stored descriptors by image, and putting failed pictures back in the queue."""

from collections.abc import Iterable, Iterator

import numpy as np
import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.descriptors import IMPORTED, Descriptor
from borso.archive.scope import EVERYTHING, Scope, visible_row
from borso.arrays import Halves, Ids
from borso.catalog.columns import among
from borso.catalog.database import next_revision
from borso.catalog.id_arrays import fetch_ids
from borso.catalog.tables import details, encodings, images, purged, vectors
from borso.descriptors.contract import Encoding
from borso.errors import Conflict

STORED_FLOAT = np.dtype("<f2")


def _same_encoding(table: sa.Table) -> sa.ColumnElement[bool]:
    same_picture = table.c.picture_id == encodings.c.picture_id
    return same_picture & (table.c.descriptor_id == encodings.c.descriptor_id)


# Built once, since searches run them.
_OF_DESCRIPTOR = encodings.c.descriptor_id == sa.bindparam("descriptor")
_SINCE: sa.BindParameter[int] = sa.bindparam("revision")
_NEWLY_ENCODED = sa.select(encodings.c.picture_id).where(
    encodings.c.revision > _SINCE, _OF_DESCRIPTOR
)
_CHANGED = sa.union_all(
    sa.select(images.c.id).where(images.c.pixel_revision > _SINCE),
    sa.select(images.c.id).where(images.c.picture_id.in_(_NEWLY_ENCODED)),
    sa.select(purged.c.image_id).where(purged.c.revision > _SINCE),
)
_STORED = (
    sa.select(encodings.c.state, encodings.c.error, vectors.c.data, details.c.data)
    .outerjoin(vectors, _same_encoding(vectors))
    .outerjoin(details, _same_encoding(details))
    .where(encodings.c.picture_id == sa.bindparam("picture"), _OF_DESCRIPTOR)
)


def _blobs(table: sa.Table, descriptor: Descriptor) -> sa.Select[int, bytes]:
    return (
        sa.select(images.c.id, table.c.data)
        .join_from(images, table, table.c.picture_id == images.c.picture_id)
        .where(table.c.descriptor_id == descriptor.id, images.c.deleted_at.is_(None))
    )


def _load(
    connection: sa.Connection, table: sa.Table, descriptor: Descriptor, image_ids: Iterable[int]
) -> dict[int, bytes]:
    wanted = [int(image_id) for image_id in image_ids]
    query = _blobs(table, descriptor).where(among(images.c.id, wanted))
    found: dict[int, bytes] = dict(connection.execute(query).all())
    return {image_id: found[image_id] for image_id in wanted if image_id in found}


def load_vectors(
    connection: sa.Connection, descriptor: Descriptor, image_ids: Iterable[int]
) -> tuple[Ids, Halves]:
    """Ids (n,) and vectors (n, dimension), in the order asked, less the deleted and unencoded."""
    found = _load(connection, vectors, descriptor, image_ids)
    flat = np.frombuffer(b"".join(found.values()), STORED_FLOAT)
    return np.fromiter(found, np.int64), flat.reshape(len(found), -1 if found else 0)


def load_details(
    connection: sa.Connection, descriptor: Descriptor, image_ids: Iterable[int]
) -> dict[int, bytes]:
    """Each `Encoding.detail`, in the order asked, less the deleted and unencoded."""
    return _load(connection, details, descriptor, image_ids)


def encoded_ids(connection: sa.Connection, descriptor: Descriptor) -> Ids:
    """The sorted ids of all images that have this descriptor and are not deleted."""
    return fetch_ids(connection, _blobs(vectors, descriptor).with_only_columns(images.c.id))


def vector_chunks(
    archive: Archive, descriptor: Descriptor, image_ids: Ids, chunk_bytes: int = 32 << 20
) -> Iterator[tuple[Ids, Halves]]:
    """`load_vectors` in bounded memory, each chunk in a transaction of its own."""
    start, count = 0, 32
    while start < len(image_ids):
        with archive.database.read() as connection:
            ids, chunk = load_vectors(connection, descriptor, image_ids[start : start + count])
        start += count
        if len(ids):
            count = max(1, chunk_bytes // max(chunk[0].nbytes, 1024))
            yield ids, chunk


def varied_ids(archive: Archive, descriptor: Descriptor, image_ids: Ids, count: int) -> Ids:
    """Up to `count` of the images, chosen for visual variety in bounded memory."""
    from borso.search import sampling  # it loads Numba, which most commands do not need

    if len(image_ids) <= count:
        return image_ids
    rng = np.random.default_rng(0)
    candidates = np.sort(image_ids[sampling.candidates_among(len(image_ids), count, rng)])
    found, values, columns = [], [], None
    for ids, chunk in vector_chunks(archive, descriptor, candidates):
        columns = sampling.compared_values(chunk.shape[1], rng) if columns is None else columns
        found.append(ids)
        values.append(chunk[:, columns])
    if not found:
        return image_ids[:0]
    return np.concatenate(found)[sampling.varied_sample(np.concatenate(values), count)]


def changed_ids(connection: sa.Connection, descriptor: Descriptor, revision: int) -> Ids:
    """The images that may have gained, lost or changed this descriptor after `revision`."""
    changed = connection.scalars(_CHANGED, {"descriptor": descriptor.id, "revision": revision})
    return np.unique(np.fromiter(changed, np.int64))


def stored_encoding(
    connection: sa.Connection, descriptor: Descriptor, image_id: int, scope: Scope = EVERYTHING
) -> Encoding:
    """One image's encoding, or an error that says why it has none."""
    picture_id = visible_row(connection, scope, image_id, images.c.picture_id).picture_id
    found = connection.execute(_STORED, {"picture": picture_id, "descriptor": descriptor.id})
    state, error, vector, detail = found.first() or ("pending", "", b"", b"")
    if state == "pending":
        raise Conflict(
            f"Image {image_id} is still pending: it has not been encoded with {descriptor.name} "
            "yet. Try again shortly."
        )
    if state == "failed":
        reason = "" if scope.for_visitor else f" {error}"
        raise Conflict(f"Image {image_id} could not be encoded.{reason}")
    return Encoding(np.frombuffer(vector, STORED_FLOAT), detail or b"")


def retry_failed(
    connection: sa.Connection, image_ids: Iterable[int] | None = None, *, transient_only: bool
) -> int:
    """Queue the failed encodings of these images, or of all, again; return how many."""
    shown = sa.select(images.c.picture_id).where(images.c.deleted_at.is_(None))
    if image_ids is not None:
        shown = shown.where(among(images.c.id, image_ids))
    statement = encodings.update().where(
        encodings.c.state == "failed",
        shown.where(images.c.picture_id == encodings.c.picture_id).exists(),
        encodings.c.transient if transient_only else sa.true(),
    )
    queued = statement.values(state="pending", error=None, priority=IMPORTED)
    count = connection.execute(queued).rowcount
    if count:
        next_revision(connection)
    return count


def retry_images(archive: Archive, image_id: int | None = None) -> int:
    with archive.database.write() as connection:
        if image_id is None:
            return retry_failed(connection, transient_only=False)
        visible_row(connection, EVERYTHING, image_id)
        return retry_failed(connection, [image_id], transient_only=False)
