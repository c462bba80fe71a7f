"""The pending encodings in SQL: taking the next ones, and recording how they came out."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.descriptors import mark_complete, recipe_of
from borso.archive.encodings import STORED_FLOAT
from borso.archive.jobs import RETRAIN_SECONDS, request_upkeep
from borso.archive.models import retrain_if_grown
from borso.archive.pictures import load_pictures
from borso.catalog.columns import among, update_rows, upsert
from borso.catalog.concept_tables import decisions
from borso.catalog.database import next_revision
from borso.catalog.tables import details, encodings, images, pictures, vectors
from indexer.encoding import Failure, Outcome, Task

_UPKEEP_SECONDS = 5

_pending = encodings.c.state == "pending"


def next_tasks(archive: Archive, count: int, taken: Collection[int]) -> list[Task]:
    """Up to `count` pictures that are not `taken`, fresh uploads first."""
    with archive.database.read() as connection:
        first = connection.execute(
            sa.select(encodings.c.picture_id, encodings.c.priority)
            .where(_pending, ~among(encodings.c.picture_id, taken))
            .order_by(encodings.c.priority, encodings.c.picture_id)
            .limit(count)
        ).all()
        if not first:
            return []
        priorities: dict[int, int] = dict(reversed(first))
        found = load_pictures(archive, connection, priorities)
        wanted = _waiting(connection, priorities)
    tasks = {id_: Task(found[id_], {}, priorities[id_]) for id_, _ in first}
    for picture_id, descriptor_id in wanted:
        tasks[picture_id].recipes[descriptor_id] = recipe_of(archive, descriptor_id)
    return list(tasks.values())


def _waiting(connection: sa.Connection, picture_ids: Collection[int]) -> set[tuple[int, int]]:
    query = sa.select(encodings.c.picture_id, encodings.c.descriptor_id, encodings.c.state)
    rows = connection.execute(query.where(among(encodings.c.picture_id, picture_ids)))
    return {(picture, descriptor) for picture, descriptor, state in rows if state == "pending"}


def record(connection: sa.Connection, finished: Sequence[tuple[Task, Outcome]]) -> None:
    """Store the results that are still wanted: a picture or a descriptor may have gone since."""
    picture_ids = [task.picture.id for task, _ in finished]
    waiting = _waiting(connection, picture_ids)
    states, vector_rows, detail_rows, sizes = [], [], [], {}
    for task, outcome in finished:
        picture_id = task.picture.id
        if outcome.size and not task.picture.size:
            sizes[picture_id] = {"width": outcome.size[0], "height": outcome.size[1]}
        for descriptor_id, result in outcome.results.items():
            if (picture_id, descriptor_id) not in waiting:
                continue
            key = {"picture_id": picture_id, "descriptor_id": descriptor_id}
            state: dict[str, object] = {"picture": picture_id, "descriptor": descriptor_id}
            if isinstance(result, Failure):
                state |= {"state": "failed", "error": result.reason, "transient": result.transient}
            else:
                state |= {"state": "ready", "error": None, "transient": False}
                vector_rows.append({**key, "data": result.vector.astype(STORED_FLOAT).tobytes()})
                detail_rows += [{**key, "data": result.detail}] if result.detail else []
            states.append(state)
    if not states:
        return
    revision = next_revision(connection)
    update_rows(connection, pictures, sizes)
    for table, rows in ((vectors, vector_rows), (details, detail_rows)):
        if rows:
            connection.execute(upsert(connection, table).on_conflict_do_nothing(), rows)
    connection.execute(
        encodings.update()
        .where(encodings.c.picture_id == sa.bindparam("picture"))
        .where(encodings.c.descriptor_id == sa.bindparam("descriptor"))
        .values(revision=revision, attempts=encodings.c.attempts + 1),
        states,
    )
    shown = among(images.c.picture_id, picture_ids)
    connection.execute(images.update().where(shown).values(revision=revision))
    mark_complete(connection)
    more_follow = connection.scalar(sa.select(sa.exists().where(_pending)))
    request_upkeep(connection, "index", delay=_UPKEEP_SECONDS if more_follow else 0)
    tagged = sa.select(decisions.c.image_id).join(images).where(shown)
    if connection.scalar(tagged.limit(1)):
        request_upkeep(connection, "train", delay=RETRAIN_SECONDS)
    else:
        retrain_if_grown(connection)
