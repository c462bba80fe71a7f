"""What the model in use makes of a picture. Predictions are computed, never stored."""

import threading
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.descriptors import encoder_of
from borso.archive.encodings import changed_ids, stored_encoding, vector_chunks
from borso.archive.history import current_states
from borso.archive.models import Basis, OpenModel, open_model
from borso.archive.pictures import query_preview
from borso.archive.scope import EVERYTHING, visible_row
from borso.arrays import Floats, Halves, Ids
from borso.catalog.concept_tables import model_parts
from borso.catalog.database import current_revision
from borso.concepts.classifier import Classifier
from borso.concepts.quality import LIKELY
from borso.errors import Busy, Conflict
from borso.imaging.source import Box, Source

_CACHED_BYTES = 256 * 2**20
_CACHED_IMAGES = 60_000
_ROW_OVERHEAD = 200
_CHUNK_BYTES = 4 * 2**20  # stays in the processor's cache while it is widened and scored


@dataclass(frozen=True)
class Prediction:
    concept: str
    probability: float
    basis: Basis
    decision: bool | None
    """What a curator or an import has said of this image, which the prediction does not change."""


@dataclass(frozen=True)
class Predictions:
    model: int | None
    descriptor: str | None
    predictions: list[Prediction]


@dataclass
class OpenPart:
    """A part's classifier, and what it has made of stored images as they were at `revision`."""

    classifier: Classifier
    revision: int
    rows: dict[int, Floats] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def size(self) -> int:
        weights = self.classifier.weights
        return weights.nbytes + len(self.rows) * (4 * len(weights) + _ROW_OVERHEAD)


class _OpenParts:
    def __init__(self, archive: Archive) -> None:
        self._archive, self._lock = archive, threading.Lock()
        self._recent: dict[int, OpenPart] = {}
        self._versions: dict[int, int] = {}

    def get(self, version: int, part_id: int) -> OpenPart:
        with self._lock:
            part = self._recent.pop(part_id, None) or self._load(part_id)
            self._recent[part_id], self._versions[part_id] = part, version
            while len(self._recent) > 1 and self._is_full():
                oldest = next(iter(self._recent))
                del self._recent[oldest], self._versions[oldest]
            return part

    def _is_full(self) -> bool:
        size = sum(part.size for part in self._recent.values())
        return size > _CACHED_BYTES or len(set(self._versions.values())) > 3

    def _load(self, part_id: int) -> OpenPart:
        with self._archive.database.read() as connection:
            query = sa.select(model_parts.c.arrays).where(model_parts.c.id == part_id)
            arrays, revision = connection.scalar(query), current_revision(connection)
        if arrays is None:
            raise Busy("The model has just been replaced. Try again.")
        return OpenPart(Classifier.unpack(arrays), revision)


def open_part(archive: Archive, model: OpenModel, part_id: int) -> OpenPart:
    return archive.state(_OpenParts).get(model.row.id, part_id)


def stored_probabilities(archive: Archive, model: OpenModel, part_id: int, ids: Ids) -> Floats:
    """(images, the part's concepts); NaN for an image that is deleted or not encoded."""
    part = open_part(archive, model, part_id)
    with part.lock:
        if len(part.rows) > _CACHED_IMAGES:
            part.rows = {}
        with archive.database.read() as connection:
            for image_id in changed_ids(connection, model.descriptor, part.revision).tolist():
                part.rows.pop(image_id, None)
            part.revision = current_revision(connection)
        wanted = ids.tolist()
        missing = np.array([id_ for id_ in wanted if id_ not in part.rows], np.int64)
        for found, vectors in vector_chunks(archive, model.descriptor, missing, _CHUNK_BYTES):
            chances = part.classifier.probabilities(vectors).astype(np.float32)
            part.rows.update(zip(found.tolist(), chances, strict=True))
        unknown = np.full(len(part.classifier.weights), np.nan, np.float32)
        return np.array([part.rows.get(id_, unknown) for id_ in wanted]).reshape(-1, len(unknown))


def predict(
    archive: Archive, source: Source, *, region: Box | None = None, descriptor: str | None = None
) -> Predictions:
    """For a picture that is not kept."""
    with archive.database.read() as connection:
        model = _model(archive, connection, descriptor)
    pixels = query_preview(archive, source, region).pixels
    if model is None:
        return Predictions(None, None, [])
    return _predictions(
        archive, model, encoder_of(archive, model.descriptor).encode(pixels).vector, {}
    )


def predict_stored(archive: Archive, image_id: int, descriptor: str | None = None) -> Predictions:
    with archive.database.read() as connection:
        visible_row(connection, EVERYTHING, image_id)
        model = _model(archive, connection, descriptor)
        if model is None:
            return Predictions(None, None, [])
        vector = stored_encoding(connection, model.descriptor, image_id).vector
        states = current_states(connection, image_ids=[image_id])
    decided = {concept_id: state.present for (_, concept_id), state in states.items()}
    return _predictions(archive, model, vector, decided)


def _model(archive: Archive, connection: sa.Connection, descriptor: str | None) -> OpenModel | None:
    model = open_model(archive, connection, descriptor=descriptor)
    if model is None and descriptor is not None:
        command = f"borso train --descriptor {descriptor}"
        raise Conflict(f"No model has been trained on {descriptor}. Run `{command}`.")
    return model


def _predictions(
    archive: Archive, model: OpenModel, vector: Halves, decided: dict[int, bool | None]
) -> Predictions:
    chances = {
        part: open_part(archive, model, part).classifier.probabilities(vector[None])[0]
        for part in {column.part for column in model.columns.values()}
    }
    found = [
        Prediction(
            column.learnt.concept,
            float(chances[column.part][column.number]),
            column.learnt.basis,
            decided.get(concept_id),
        )
        for concept_id, column in model.columns.items()
    ]
    return Predictions(model.row.id, model.descriptor.name, _best_first(found))


def _best_first(found: list[Prediction]) -> list[Prediction]:
    return sorted(found, key=lambda prediction: -prediction.probability)


def suggestions_for(archive: Archive, image_ids: Iterable[int]) -> dict[int, list[Prediction]]:
    """The likely concepts that nobody has decided, for those of the images that have any."""
    ids = np.fromiter(image_ids, np.int64)
    with archive.database.read() as connection:
        model = open_model(archive, connection)
        if model is None:
            return {}
        states = current_states(connection, image_ids=ids)
    chances = {
        part: stored_probabilities(archive, model, part, ids)
        for part in {column.part for column in model.columns.values()}
    }
    found = defaultdict(list)
    for concept_id, column in model.columns.items():
        own, learnt = chances[column.part][:, column.number], column.learnt
        likely = own >= LIKELY
        for image_id, chance in zip(ids[likely].tolist(), own[likely].tolist(), strict=True):
            state = states.get((image_id, concept_id))
            if state is None or state.present is None:
                found[image_id].append(Prediction(learnt.concept, chance, learnt.basis, None))
    return {image_id: _best_first(each) for image_id, each in found.items()}
