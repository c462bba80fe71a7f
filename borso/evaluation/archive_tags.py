"""The archive's own tags as a dataset."""

import numpy as np
import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.concept_names import live_names
from borso.archive.descriptors import choose_descriptor
from borso.archive.encodings import encoded_ids
from borso.archive.pictures import load_pictures
from borso.archive.training_sets import decided_images, training_set
from borso.catalog.columns import among
from borso.catalog.tables import images
from borso.descriptors.presets import DEFAULT
from borso.errors import Conflict
from borso.evaluation.dataset import Dataset, Item

_FEWEST_RECORDS = 4  # three to train on and one to test


def tagged_images(archive: Archive) -> Dataset:
    """The images that training would use: the tagged ones, and a sample of the rest."""
    with archive.database.read() as connection:
        encoded = encoded_ids(connection, choose_descriptor(archive, connection, DEFAULT))
        if not len(encoded):
            raise Conflict(
                "The archive has no images yet. Import some, or name a labelled folder or a "
                "labels CSV: `borso evaluate FOLDER`."
            )
        names = live_names(connection)
        decided = decided_images(connection, names, encoded)
        chosen = training_set(connection, encoded, decided, list(names), _FEWEST_RECORDS)
        query = sa.select(*images.c["id", "name", "picture_id"])
        rows = {
            row.id: row for row in connection.execute(query.where(among(images.c.id, chosen.ids)))
        }
        pictures = load_pictures(archive, connection, {row.picture_id for row in rows.values()})
    concepts = np.array(list(names.values()), object)
    items = [
        Item(
            f"{rows[image_id].name} (image {image_id})",
            pictures[rows[image_id].picture_id],
            tuple(concepts[labels > 0]),
            frozenset(concepts[labels < 0]),
            record=str(record),
            image_id=image_id,
        )
        for image_id, labels, record in zip(
            chosen.ids.tolist(), chosen.labels, chosen.records, strict=True
        )
    ]
    return Dataset("the archive's tags", items)
