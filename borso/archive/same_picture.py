"""Finding the work itself, from a photograph of it, a re-scan, a mirrored print or a detail."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.descriptors import choose_descriptor
from borso.archive.keypoint_indexes import current_index, keypoint_encoder, picture_details
from borso.archive.scope import Scope, condition
from borso.arrays import Ids
from borso.catalog.columns import among
from borso.catalog.tables import images, pictures
from borso.descriptors.contract import Pixels
from borso.descriptors.keypoints import Keypoints
from borso.imaging.source import Box
from borso.search.geometry import Extent, Overlap, verify
from borso.search.keypoint_index import Candidate

DESCRIPTOR = "keypoints"

# A dark or glaring photograph gets hardly more votes than chance, so it pays to look far down.
_MISSES = 100
_MISSES_AFTER_A_MATCH = 6


@dataclass(frozen=True)
class SameMatch:
    image_id: int
    inliers: int
    mirrored: bool
    region: Box
    """What the two have in common, in the image's upright original."""
    query_region: Box


def find_same(
    archive: Archive,
    scope: Scope,
    pixels: Pixels,
    query_box: Box,
    among_ids: Ids | None = None,
    left_out: Ids | None = None,
) -> list[SameMatch]:
    """All matches, most inliers first. `pixels` show `query_box` of the query's original."""
    with archive.database.read() as connection:
        descriptor = choose_descriptor(archive, connection, DESCRIPTOR)
        wanted = condition(connection, archive, scope)
        if among_ids is None:
            key = ("pictures", scope)
            allowed = archive.remember(connection, key, lambda: _picture_ids(connection, wanted))
        else:
            wanted &= among(images.c.id, among_ids)
            allowed = _picture_ids(connection, wanted)
        if left_out is not None and len(left_out):  # or the query's own picture takes the votes
            wanted &= ~among(images.c.id, left_out)
            theirs = _picture_ids(connection, among(images.c.id, left_out))
            shared = _picture_ids(connection, wanted & among(images.c.picture_id, theirs))
            allowed = np.concatenate([allowed[~np.isin(allowed, theirs)], shared])
    encoder = keypoint_encoder(archive, descriptor)
    query = encoder.detect(pixels)
    mirrored = encoder.mirror(query)

    def check(candidate: Candidate) -> Overlap | None:
        with archive.database.read() as connection:
            found = picture_details(connection, descriptor, [candidate.picture_id])
        if not found:
            return None
        image = Keypoints.unpack(found[candidate.picture_id])
        return verify(mirrored if candidate.mirrored else query, image)

    index = current_index(archive, descriptor)
    candidates = index.candidates(query.points, mirrored.points, allowed)
    verified = verify_likeliest(candidates, check)

    showing = sa.select(images.c.id, images.c.picture_id, pictures.c.width, pictures.c.height)
    showing = showing.join_from(images, pictures).where(among(images.c.picture_id, verified))
    with archive.database.read() as connection:
        rows = connection.execute(showing.where(wanted)).all()
    matches = []
    for image_id, picture_id, width, height in rows:
        overlap, is_mirrored = verified[picture_id]
        left, top, right, bottom = overlap.in_query
        in_query = (1 - right, top, 1 - left, bottom) if is_mirrored else overlap.in_query
        regions = _part(overlap.in_image, (0, 0, width, height)), _part(in_query, query_box)
        matches.append(SameMatch(image_id, overlap.inliers, is_mirrored, *regions))
    return sorted(matches, key=lambda match: (-match.inliers, match.image_id))


def _picture_ids(connection: sa.Connection, wanted: sa.ColumnElement[bool]) -> Ids:
    return np.fromiter(connection.scalars(sa.select(images.c.picture_id).where(wanted)), np.int64)


def verify_likeliest(
    candidates: list[Candidate], check: Callable[[Candidate], Overlap | None]
) -> dict[int, tuple[Overlap, bool]]:
    """By picture, its overlap and whether it is mirrored.

    A symmetrical work would match both ways round; the way with more votes is kept.
    """
    verified: dict[int, tuple[Overlap, bool]] = {}
    misses = 0
    for candidate in candidates:
        if candidate.picture_id in verified:
            continue
        if overlap := check(candidate):
            verified[candidate.picture_id], misses = (overlap, candidate.mirrored), 0
        elif (misses := misses + 1) == (_MISSES_AFTER_A_MATCH if verified else _MISSES):
            break
    return verified


def _part(extent: Extent, box: Box) -> Box:
    x, y, width, height = box
    left, right = (round(share * width) for share in extent[::2])
    top, bottom = (round(share * height) for share in extent[1::2])
    return x + left, y + top, max(right - left, 1), max(bottom - top, 1)
