"""Training every concept of the archive into a new model."""

import hashlib
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from tempfile import SpooledTemporaryFile

import numpy as np
import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.concept_names import live_names
from borso.archive.concepts import FEWEST_EXAMPLES, more_examples
from borso.archive.descriptors import Descriptor, added_descriptors, encoder_of
from borso.archive.encodings import encoded_ids, load_vectors, vector_chunks
from borso.archive.jobs import Job, enqueue, find_job
from borso.archive.models import GROWTH, NewPart, open_model, store_model
from borso.archive.paging import batched
from borso.archive.query import vector_descriptor
from borso.archive.training_sets import Decided, TrainingSet, decided_images, draw, training_set
from borso.arrays import Floats, Ids
from borso.catalog.columns import update_rows
from borso.catalog.concept_tables import concepts, decisions, models
from borso.catalog.store import disk_fault
from borso.catalog.tables import images
from borso.concepts.classifier import from_names
from borso.concepts.spool import Spool
from borso.concepts.training import train
from borso.descriptors.contract import TextEncoder
from borso.errors import Busy
from borso.progress import Progress, quietly

PART_SIZE = 100
"""Calibration grows with the square of the concepts that are trained together."""
_SPOOLED_IN_MEMORY = 256 * 2**20
_FEWEST_OTHERS = 2
_NOBODY = np.empty(0, np.int64)


@dataclass
class TrainingReport:
    descriptor: str
    model: int | None = None
    """The version that is now in use."""
    trained: list[str] = field(default_factory=list)
    by_name: list[str] = field(default_factory=list)
    waiting: dict[str, str] = field(default_factory=dict)
    """What each concept needs that could not be learnt from examples."""


def request_training(archive: Archive, *, descriptor: str | None = None, author: str) -> Job:
    """Later trainings keep to a descriptor that is named, until one is asked for without."""
    with archive.database.write() as connection:
        vector_descriptor(archive, connection, descriptor)
        job_id = enqueue(connection, "train", {"descriptor": descriptor}, author)
        return find_job(connection, job_id)


def standing_choice(archive: Archive, connection: sa.Connection) -> str | None:
    """The descriptor that was named for the model in use, if one was."""
    model = open_model(archive, connection)
    return model.descriptor.name if model and model.row.descriptor_named else None


def train_concepts(
    archive: Archive,
    named: str | None = None,
    *,
    forced: bool = True,
    progress: Progress = quietly,
    confirm: Callable[[sa.Connection], None] = lambda _: None,
) -> TrainingReport | None:
    """None if it was not `forced` and nothing has changed since the last training."""
    started = time.monotonic()
    with archive.database.read() as connection:
        descriptor = vector_descriptor(archive, connection, named)
        names = live_names(connection)
        encoded = encoded_ids(connection, descriptor) if names else _NOBODY
        decided = decided_images(connection, names, encoded)
        fingerprint = _fingerprint(connection, descriptor, names, encoded, decided)
        newest = sa.select(models.c.fingerprint).order_by(models.c.id.desc()).limit(1)
        last = connection.scalar(newest)
        if not forced and (fingerprint == last or not names):
            return None
        yeses = {id_: len(decided.get((id_, True), ())) for id_ in names}
        enough = sorted((i for i in names if yeses[i] >= FEWEST_EXAMPLES), key=lambda i: -yeses[i])
        sets = [
            (ids, training_set(connection, encoded, decided, ids, FEWEST_EXAMPLES))
            for ids in batched(enough, PART_SIZE)
        ]

    needs = {id_: _too_few_encoded(count, descriptor) for id_, count in yeses.items()}
    parts = []
    for number, (ids, chosen) in enumerate(sets):
        needs |= dict(zip(ids, _needs(chosen), strict=True))
        ready = {column: (id_, yeses[id_]) for column, id_ in enumerate(ids) if not needs[id_]}
        if ready:
            pulse = partial(progress, "Training concepts", number, len(sets))
            parts.append(_from_examples(archive, descriptor, chosen, ready, pulse))
    waiting = [id_ for id_ in names if needs[id_]]
    by_name = waiting if descriptor.preset.reads_text and len(encoded) else []
    for ids in batched(by_name, PART_SIZE):
        words = _name_vectors(archive, descriptor, [names[id_] for id_ in ids], progress)
        with archive.database.read() as connection:
            _, sample = load_vectors(connection, descriptor, draw(encoded, {})[0])
        if len(sample):
            columns = [(id_, yeses[id_], None) for id_ in ids]
            parts.append(NewPart("name", None, list(columns), from_names(words, sample).pack()))

    report = TrainingReport(descriptor.name)
    report.trained = [name for id_, name in names.items() if not needs[id_]]
    report.by_name = [names[id_] for id_ in by_name]
    report.waiting = {names[id_]: needs[id_] or "" for id_ in waiting}
    with archive.database.write() as connection:
        confirm(connection)
        if descriptor.id not in {added.id for added in added_descriptors(connection)}:
            raise Busy(f"The descriptor {descriptor.name} was removed during the training.")
        update_rows(connection, concepts, {id_: {"needs": need} for id_, need in needs.items()})
        if parts or last or named:
            report.model = store_model(
                connection,
                parts,
                descriptor_id=descriptor.id,
                descriptor_named=named is not None,
                fingerprint=fingerprint,
                last_image_id=int(encoded.max(initial=0)),
                seconds=round(time.monotonic() - started, 3),
            )
    return report


def _fingerprint(
    connection: sa.Connection,
    descriptor: Descriptor,
    names: dict[int, str],
    encoded: Ids,
    decided: Decided,
) -> str:
    """Changes with the decisions, their images' pixels, and the archive's rough size."""
    pixels = sa.select(sa.func.max(images.c.pixel_revision))
    pixels = pixels.where(images.c.id.in_(sa.select(decisions.c.image_id)))
    size = int(math.log(len(encoded) + 1, GROWTH))
    known = descriptor.id, sorted(names.items()), size, connection.scalar(pixels)
    digest = hashlib.sha256(repr(known).encode())
    for key in sorted(decided):
        digest.update(repr(key).encode() + decided[key].tobytes())
    return digest.hexdigest()


def _too_few_encoded(yeses: int, descriptor: Descriptor) -> str | None:
    if yeses >= FEWEST_EXAMPLES:
        return None
    return f"{more_examples(yeses)} Only images that {descriptor.name} has encoded count."


def _needs(chosen: TrainingSet) -> list[str | None]:
    needs: list[str | None] = []
    for yes in chosen.labels.T > 0:
        if (distinct := len(np.unique(chosen.records[yes]))) < FEWEST_EXAMPLES:
            needs.append(more_examples(distinct, distinct=True))
        elif len(np.unique(chosen.records[~yes])) < _FEWEST_OTHERS:
            needs.append(f"Add at least {_FEWEST_OTHERS} images that do not show it.")
        else:
            needs.append(None)
    return needs


def _from_examples(
    archive: Archive,
    descriptor: Descriptor,
    chosen: TrainingSet,
    ready: dict[int, tuple[int, int]],
    pulse: Callable[[], None],
) -> NewPart:
    """`ready` has, for the columns to learn, the concept's id and its count of examples."""
    try:
        with SpooledTemporaryFile(_SPOOLED_IN_MEMORY, dir=str(archive.scratch)) as file:
            spool, kept = Spool(file), np.zeros(len(chosen.ids), bool)
            for ids, vectors in vector_chunks(archive, descriptor, chosen.ids):
                spool.append(vectors)
                kept[chosen.ids.searchsorted(ids)] = True
                pulse()
            labels = chosen.labels[kept][:, list(ready)]
            if not (labels > 0).any(axis=0).all():
                raise Busy("A concept's examples were deleted during the training.")
            records, represents = chosen.records[kept], chosen.represents[kept]
            found = train(spool, labels, records=records, represents=represents, pulse=pulse)
    except OSError as error:
        raise disk_fault(error) from error
    columns = zip(ready.values(), found.qualities, strict=True)
    learnt = [(*concept, quality) for concept, quality in columns]
    return NewPart("examples", found.chosen_lambda, list(learnt), found.classifier.pack())


def _known_names(_: Archive) -> dict[tuple[int, str], Floats]:
    return {}


def _name_vectors(
    archive: Archive, descriptor: Descriptor, names: list[str], progress: Progress
) -> Floats:
    known = archive.state(_known_names)
    for done, name in enumerate(names):
        if (descriptor.id, name) not in known:
            progress("Reading concepts' names", done, len(names))
            encoder = encoder_of(archive, descriptor)
            assert isinstance(encoder, TextEncoder)
            known[descriptor.id, name] = encoder.encode_text([caption(name)])[0]
    return np.stack([known[descriptor.id, name] for name in names])


def caption(name: str) -> str:
    return name.replace("_", " ")
