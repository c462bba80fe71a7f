"""Deciding which concepts an image has: by curators, by imports, and undoing either."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.concept_names import (
    concept_name,
    ensure_concept,
    heir_of,
    live_concept,
    live_names,
    revive,
)
from borso.archive.history import (
    BLANK,
    Action,
    Outcome,
    Pair,
    State,
    current_states,
    record,
    states_in_history,
)
from borso.archive.images import Tag
from borso.catalog.columns import among, now
from borso.catalog.concept_tables import concepts, tag_changes, tag_history
from borso.catalog.tables import images
from borso.catalog.words import comparable
from borso.errors import Conflict, InvalidInput, NotFound

MOST_DECISIONS = 50_000

_ACTIONS: dict[bool | None, Action] = {True: "yes", False: "no", None: "withdraw"}


@dataclass(frozen=True)
class Decision:
    image: int
    concept: str
    present: bool | None
    """Null withdraws the decision."""


@dataclass(frozen=True)
class Undone(Outcome):
    kept: int
    """Decisions that have been changed again since, and were left as they are."""


class Refusal(NamedTuple):
    image_id: int
    concept: str
    reason: str


def decide(
    archive: Archive, wanted: Sequence[Decision], *, author: str, whole_record: bool = False
) -> Outcome:
    """Record all of a curator's decisions, or none. A new concept is created."""
    if len(wanted) > MOST_DECISIONS:
        raise InvalidInput(f"One request may hold at most {MOST_DECISIONS:,} decisions.")
    with archive.database.write() as connection:
        views = _views(connection, {each.image for each in wanted}, whole_record)
        ids: dict[str, int] = {}
        for name in dict.fromkeys(each.concept for each in wanted if each.present is not None):
            ids[name] = ensure_concept(connection, name)
        for name in {each.concept for each in wanted} - ids.keys():
            ids[name] = live_concept(connection, name).id
        answers: dict[Pair, bool | None] = {}
        for image_ids, name, present in dict.fromkeys(
            (views[each.image], each.concept, each.present) for each in wanted
        ):
            for view in image_ids:
                if answers.setdefault((view, ids[name]), present) != present:
                    raise InvalidInput(f"The request decides {name!r} both ways for image {view}.")
        before, moment = current_states(connection, image_ids={i for i, _ in answers}), now()
        states = {
            pair: State(present, "curator", author, moment)
            for pair, present in answers.items()
            if _is_news(present, before.get(pair, BLANK))
        }
        kinds = {_ACTIONS[state.present] for state in states.values()}
        return record(connection, kinds.pop() if len(kinds) == 1 else "decide", author, states)


def _is_news(present: bool | None, before: State) -> bool:
    """Confirming an imported tag makes it the curator's own."""
    return before.present != present or (present is not None and before.source != "curator")


def _views(
    connection: sa.Connection, image_ids: set[int], whole_record: bool
) -> dict[int, tuple[int, ...]]:
    """For each image, those that a decision on it is for. Regions are not views."""
    live = sa.select(*images.c["id", "record_id", "parent_id"]).where(images.c.deleted_at.is_(None))
    rows = connection.execute(live.where(among(images.c.id, image_ids))).all()
    if missing := image_ids - {row.id for row in rows}:
        raise NotFound(f"There is no image {min(missing)}.")
    views = {row.id: (row.id,) for row in rows}
    record_of = {row.id: row.record_id for row in rows if row.record_id and not row.parent_id}
    if whole_record:
        found: dict[int, list[int]] = {}
        of_records = live.where(among(images.c.record_id, set(record_of.values())))
        for row in connection.execute(of_records):
            if not row.parent_id:
                found.setdefault(row.record_id, []).append(row.id)
        members = {record_id: tuple(ids) for record_id, ids in found.items()}
        return views | {image_id: members[key] for image_id, key in record_of.items()}
    return dict(views)


def import_decisions(
    connection: sa.Connection,
    decisions: Iterable[tuple[int, str, bool]],
    *,
    author: str,
    complete_for: Collection[int] = (),
) -> tuple[list[int], list[Refusal]]:
    """Write a source's (image id, concept, present) beneath whatever curators have said.

    The images in `complete_for` lose what the same author imported before and no longer lists.
    Returns the ids of the images that changed, and what was refused.
    """
    moment = now()
    said = [
        (id_, name, State(present, "import", author, moment)) for id_, name, present in decisions
    ]
    return _import(connection, said, author, complete_for)


def restore_decisions(
    connection: sa.Connection, tags: Iterable[tuple[int, Tag]], *, author: str
) -> tuple[list[int], list[Refusal]]:
    """As `import_decisions`, for Borso's own export: each keeps its source, author and time."""
    moment = now()
    said = []
    for image_id, tag in tags:
        source = "curator" if tag.source == "curator" else "import"
        decided_at = tag.decided_at.astimezone(moment.tzinfo) if tag.decided_at else moment
        state = State(tag.present, source, tag.author or author, decided_at)
        said.append((image_id, tag.concept, state))
    return _import(connection, said, author, ())


def _import(
    connection: sa.Connection,
    said: list[tuple[int, str, State]],
    author: str,
    complete_for: Collection[int],
) -> tuple[list[int], list[Refusal]]:
    targets = _import_targets(connection, dict.fromkeys(name for _, name, _ in said))
    complete = set(complete_for)
    before = current_states(connection, image_ids=complete | {image_id for image_id, *_ in said})
    states = {
        pair: BLANK
        for pair, state in before.items()
        if pair[0] in complete and (state.source, state.author) == ("import", author)
    }
    refusals = []
    for image_id, name, state in said:
        target = targets[name]
        if isinstance(target, str):
            refusals.append(Refusal(image_id, name, target))
            continue
        standing = before.get((image_id, target), BLANK)
        if standing.source == "curator":
            if standing.present != state.present:
                word = {True: "said yes to", False: "said no to", None: "withdrawn"}
                reason = f"{standing.author} has {word[standing.present]} {name!r}, and that stays"
                refusals.append(Refusal(image_id, name, reason))
        elif standing[:2] != state[:2]:
            states[image_id, target] = state
        else:
            states.pop((image_id, target), None)
    record(connection, "import", author, states)
    return sorted({image_id for image_id, _ in states}), refusals


def _import_targets(connection: sa.Connection, names: Collection[str]) -> dict[str, int | str]:
    """For each name its concept's id, or why it has none."""
    targets: dict[str, int | str] = {}
    keys = {}
    for name in names:
        try:
            keys[name] = comparable(concept_name(name))
        except InvalidInput as error:
            targets[name] = str(error)
    query = concepts.select().where(among(concepts.c.key, keys.values()))
    known = {row.key: row for row in connection.execute(query)}
    for name, key in keys.items():
        if key in known:
            deleted = f"a curator has deleted the concept {name!r}, and that stays"
            targets[name] = heir_of(connection, known[key]) or deleted
        else:
            targets[name] = ensure_concept(connection, name)
    return targets


def undo(archive: Archive, change_id: int | None = None, *, author: str) -> Undone:
    """Put back what stood before a change; by default, before the author's last."""
    own = (
        (tag_changes.c.author == author) & (tag_changes.c.action != "undo") & ~tag_changes.c.undone
    )
    query = tag_changes.select().where(own if change_id is None else tag_changes.c.id == change_id)
    with archive.database.write() as connection:
        change = connection.execute(query.order_by(tag_changes.c.id.desc()).limit(1)).first()
        if change is None:
            raise NotFound("There is no such change to undo.")
        if change.undone or change.action == "undo":
            raise Conflict(f"Change {change.id} is an undoing, or has been undone already.")
        brings_back = change.concept_id if change.action in ("merge", "delete") else None
        if brings_back:
            revive(connection, brings_back)
        left = states_in_history(connection, tag_history.c.change_id == change.id)
        image_ids = {image_id for image_id, _ in left}
        standing = current_states(connection, image_ids=image_ids)
        before = states_in_history(
            connection,
            among(tag_history.c.image_id, image_ids),
            tag_history.c.change_id < change.id,
        )
        live = live_names(connection)
        states = {
            pair: before.get(pair, BLANK)
            for pair, state in left.items()
            if pair[1] in live and standing.get(pair, BLANK) == state
        }
        marked = tag_changes.update().where(tag_changes.c.id == change.id).values(undone=True)
        if states or brings_back or change_id is None:  # so that the next undo reaches further back
            connection.execute(marked)
        outcome = record(connection, "undo", author, states, brings_back)
    return Undone(outcome.change, outcome.changed, len(left) - len(states))
