"""The archive's descriptors: adding and removing them, and which one serves a request."""

from collections.abc import Iterator
from dataclasses import dataclass

import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.jobs import Job, enqueue, find_job, request_upkeep
from borso.catalog.database import next_revision
from borso.catalog.tables import descriptors, encodings, images, pictures
from borso.descriptors import presets
from borso.descriptors.contract import Encoder
from borso.descriptors.presets import DEFAULT, PRESETS, Preset, Recipe
from borso.errors import Conflict, InvalidInput, NotFound

# Priorities of pending encodings.
UPLOADED, IMPORTED, BACKFILL = 0, 1, 2

_COVERED = 0.99  # a few pictures that only one descriptor fails on do not keep it from serving
_ADDED = sa.select(*descriptors.c["id", "name", "identity", "complete", "snapshot"]).order_by("id")


@dataclass(frozen=True)
class Descriptor:
    """A descriptor that has been added. Its `id` changes whenever its identity does."""

    id: int
    name: str
    identity: str
    complete: bool
    snapshot: str | None

    @property
    def preset(self) -> Preset:
        return PRESETS[self.name]


@dataclass(frozen=True)
class DescriptorSummary:
    name: str
    gives: str
    costs: str
    added: bool
    complete: bool
    default: bool
    pending: int
    ready: int
    failed: int


def added_descriptors(connection: sa.Connection) -> list[Descriptor]:
    return [Descriptor(*row) for row in connection.execute(_ADDED)]


def choose_descriptor(
    archive: Archive, connection: sa.Connection, name: str | None = None
) -> Descriptor:
    """The one named; otherwise the pinned one, once it is complete, or the best complete one."""
    added = added_descriptors(connection)
    if name is None:
        pinned = archive.settings.descriptor
        return max(added, key=lambda d: (d.complete, d.name == pinned, d.preset.merit))
    presets.preset(name)
    for descriptor in added:
        if descriptor.name == name:
            return descriptor
    raise Conflict(f"The descriptor {name} has not been added. Run `borso descriptors add {name}`.")


def _recipes(_: Archive) -> dict[int, Recipe]:
    return {}


def recipe_of(archive: Archive, descriptor_id: int) -> Recipe:
    known = archive.state(_recipes)
    if descriptor_id not in known:
        query = sa.select(descriptors.c.name, descriptors.c.parameters)
        with archive.database.read() as connection:
            row = connection.execute(query.where(descriptors.c.id == descriptor_id)).first()
        if row is None:
            raise Conflict("The descriptor has just been removed.")
        known[descriptor_id] = Recipe(row.name, row.parameters, archive.models)
    return known[descriptor_id]


def encoder_of(archive: Archive, descriptor: Descriptor) -> Encoder:
    return presets.load(recipe_of(archive, descriptor.id))


def request_descriptor(
    archive: Archive, name: str, *, author: str, weights: str | None = None
) -> Job:
    """Ask the worker to fetch or learn what the descriptor needs, and to fill it in."""
    presets.preset(name)
    with archive.database.write() as connection:
        job_id = enqueue(connection, "descriptor", {"name": name, "weights": weights}, author)
        return find_job(connection, job_id)


def register(connection: sa.Connection, recipe: Recipe) -> None:
    """Add a prepared descriptor, in place of any other of its name, and queue every picture."""
    same = sa.select(descriptors.c.id).where(descriptors.c.identity == recipe.identity)
    if connection.scalar(same):
        return
    connection.execute(descriptors.delete().where(descriptors.c.name == recipe.name))
    descriptor_id = connection.execute(
        descriptors.insert()
        .values(
            name=recipe.name,
            identity=recipe.identity,
            parameters=recipe.parameters,
            complete=recipe.name == DEFAULT,
        )
        .returning(descriptors.c.id)
    ).scalar_one()
    constants = {
        "descriptor_id": descriptor_id,
        "state": "pending",
        "priority": BACKFILL,
        "revision": next_revision(connection),
    }
    in_use = sa.exists().where(images.c.picture_id == pictures.c.id)
    rows = sa.select(pictures.c.id, *map(sa.literal, constants.values())).where(in_use)
    connection.execute(encodings.insert().from_select(["picture_id", *constants], rows))
    mark_complete(connection)


def _outdated(connection: sa.Connection) -> Iterator[Recipe]:
    rows = connection.execute(sa.select(descriptors)).all()
    if DEFAULT not in {row.name for row in rows}:
        yield Recipe(DEFAULT)
    for row in rows:
        recipe = Recipe(row.name, row.parameters)
        if row.name not in PRESETS or _version(row.identity) > PRESETS[row.name].version:
            raise Conflict(f"A newer Borso added {row.name} to this archive. Upgrade to open it.")
        if recipe.identity != row.identity:
            yield recipe


def _version(identity: str) -> int:
    return int(identity.rsplit("-", 2)[1].removeprefix("v"))


def keep_descriptors_current(archive: Archive) -> None:
    """Add the default to a new archive, and encode again whatever this version computes anew."""
    pinned = archive.settings.descriptor
    if pinned and presets.preset(pinned).kind == "local":
        raise InvalidInput(f"BORSO_DESCRIPTOR cannot be {pinned}, which only serves match=same.")
    with archive.database.read() as connection:
        outdated = list(_outdated(connection))
    for recipe in outdated:
        with archive.database.write() as connection:
            register(connection, recipe)


def _count(connection: sa.Connection, descriptor_id: int, state: str) -> int:
    of_descriptor = encodings.c.descriptor_id == descriptor_id
    query = sa.select(sa.func.count()).where(encodings.c.state == state, of_descriptor)
    return connection.execute(query).scalar_one()


def has_backlog(connection: sa.Connection, descriptor: Descriptor) -> bool:
    pending = sa.exists().where(
        encodings.c.state == "pending", encodings.c.descriptor_id == descriptor.id
    )
    return bool(connection.scalar(sa.select(pending)))


def mark_complete(connection: sa.Connection) -> None:
    """Let each descriptor that has been filled in serve requests, and retrain concepts on it."""
    added = {descriptor.name: descriptor for descriptor in added_descriptors(connection)}
    for descriptor in added.values():
        if descriptor.complete or has_backlog(connection, descriptor):
            continue
        ready = _count(connection, descriptor.id, "ready")
        if ready >= _COVERED * _count(connection, added[DEFAULT].id, "ready"):
            completed = descriptors.update().where(descriptors.c.id == descriptor.id)
            connection.execute(completed.values(complete=True))
            next_revision(connection)
            request_upkeep(connection, "train")


def remove_descriptor(archive: Archive, name: str) -> None:
    """Its vectors and models go with it; tags stay."""
    presets.preset(name)
    if name == DEFAULT:
        raise Conflict(f"The descriptor {DEFAULT} is always on.")
    with archive.database.write() as connection:
        if not connection.execute(descriptors.delete().where(descriptors.c.name == name)).rowcount:
            raise NotFound(f"The descriptor {name} has not been added.")
        next_revision(connection)
        request_upkeep(connection, "index")
        request_upkeep(connection, "train")


def list_descriptors(archive: Archive) -> list[DescriptorSummary]:
    tally = sa.select(encodings.c.descriptor_id, encodings.c.state, sa.func.count()).group_by(
        encodings.c.state, encodings.c.descriptor_id
    )
    with archive.database.read() as connection:
        added = {descriptor.name: descriptor for descriptor in added_descriptors(connection)}
        default = choose_descriptor(archive, connection).name
        rows = archive.remember(connection, "encodings", lambda: connection.execute(tally).all())
    names = {descriptor.id: name for name, descriptor in added.items()}
    counts = {(names[id_], state): count for id_, state, count in rows}
    return [
        DescriptorSummary(
            name,
            preset.gives,
            preset.costs,
            name in added,
            name in added and added[name].complete,
            name == default,
            *(counts.get((name, state), 0) for state in ("pending", "ready", "failed")),
        )
        for name, preset in PRESETS.items()
    ]


def abilities(archive: Archive) -> tuple[list[str], bool, bool]:
    """The added descriptors' names, and whether they serve text and same-picture searches."""
    with archive.database.read() as connection:
        added = [descriptor.preset for descriptor in added_descriptors(connection)]
    return (
        [preset.name for preset in added],
        any(preset.reads_text for preset in added),
        any(preset.kind == "local" for preset in added),
    )
