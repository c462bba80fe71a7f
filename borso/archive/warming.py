"""Does at start what would otherwise slow the first search: processes, compilation, the index."""

import logging

import cv2
import numpy as np

from borso.archive import indexes
from borso.archive.archive import Archive
from borso.archive.descriptors import choose_descriptor, encoder_of
from borso.archive.pictures import query_preview
from borso.errors import BorsoError

log = logging.getLogger(__name__)


def warm_up(archive: Archive) -> None:
    noise = np.random.default_rng(0).integers(0, 256, (96, 96, 3), np.uint8)
    try:
        preview = query_preview(archive, cv2.imencode(".jpg", noise)[1].tobytes())
        with archive.database.read() as connection:
            descriptor = choose_descriptor(archive, connection)
        encoder_of(archive, descriptor).encode(preview.pixels)
        indexes.warm(archive, descriptor)
    except BorsoError as error:
        log.warning("Search is not warmed up. %s", error)
