"""Does at start what would otherwise slow the first search: processes, compilation, the index."""

import logging
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np

from borso.archive import indexes
from borso.archive.archive import Archive
from borso.archive.descriptors import choose_descriptor, encoder_of
from borso.archive.pictures import query_preview
from borso.descriptors import presets
from borso.descriptors.gaussian import symmetric_kl
from borso.errors import BorsoError

log = logging.getLogger(__name__)


def warm_up(archive: Archive) -> None:
    noise = np.random.default_rng(0).integers(0, 256, (96, 96, 3), np.uint8)
    try:
        with ThreadPoolExecutor(1) as beside:
            decoding = beside.submit(
                query_preview, archive, cv2.imencode(".jpg", noise)[1].tobytes()
            )
            with archive.database.read() as connection:
                descriptor = choose_descriptor(archive, connection)
            encoder_of(archive, descriptor).encode(noise)
            indexes.warm(archive, descriptor)
            gaussians = presets.load(presets.Recipe(presets.DEFAULT)).encode(noise).detail
            symmetric_kl(gaussians, [gaussians])
            decoding.result()
    except BorsoError as error:
        log.warning("Search is not warmed up. %s", error)
