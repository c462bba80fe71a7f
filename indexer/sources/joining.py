"""Joins exports that come as several tables, such as one of objects and one of images."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from borso.errors import InvalidInput, TooLarge
from indexer.sources.entries import folded
from indexer.sources.tables import Table, column_key, distinct_names

_MAX_GROWTH = 20  # rows out for each row in


def join_tables(tables: Sequence[Table], join_column: str | None = None) -> list[Table]:
    """Tables that share no key stay apart. `join_column` is NAME, or NAME=OTHER_NAME."""
    joined: list[Table] = []
    for table in tables:
        for position, earlier in enumerate(joined):
            if _same_columns(earlier, table):
                joined[position] = _appended(earlier, table)
                break
            if key := _stated_key(earlier, table, join_column) or _likely_key(earlier, table):
                joined[position] = _joined(earlier, table, *key)
                break
        else:
            joined.append(table)
    if join_column and all(table.joined_on is None for table in joined):
        raise InvalidInput(f"No two of the tables can be joined on {join_column!r}.")
    return joined


def _same_columns(left: Table, right: Table) -> bool:
    return list(map(column_key, left.columns)) == list(map(column_key, right.columns))


def _appended(left: Table, right: Table) -> Table:
    return replace(
        left,
        rows=left.rows + right.rows,
        places=left.places + right.places,
        problems=left.problems + right.problems,
    )


def _stated_key(left: Table, right: Table, join_column: str | None) -> tuple[int, int] | None:
    names = join_column.split("=") if join_column else []
    for ordered in (names, names[::-1]):
        here, there = left.find(*ordered), right.find(*ordered[::-1])
        if here is not None and there is not None:
            return here, there
    return None


def _likely_key(left: Table, right: Table) -> tuple[int, int] | None:
    """Two columns with values in common, of which one names each of its rows once."""
    left_values, right_values = _distinct_values(left), _distinct_values(right)
    ranked = []
    for here, (ours, unique_here) in enumerate(left_values):
        for there, (theirs, unique_there) in enumerate(right_values):
            if not (unique_here or unique_there or here == left.joined_on):
                continue
            common = ours & theirs
            if not common or 2 * len(common) < min(len(ours), len(theirs)):
                continue
            likeness = _likeness(left.columns[here], right.columns[there])
            # Any two columns of serial numbers have values in common.
            if likeness or not all(map(str.isdigit, common)):
                is_identifier = column_key(left.columns[here]).endswith(("id", "number", "no"))
                ranked.append(((likeness, is_identifier, len(common)), here, there))
    if not ranked:
        return None
    best = max(rank for rank, _, _ in ranked)
    (here, there), *rivals = [pair[1:] for pair in ranked if pair[0] == best]
    for rival in rivals:
        if _pairs(left, right, *rival) != _pairs(left, right, here, there):
            raise InvalidInput(
                f"{left.name} and {right.name} could be joined on {left.columns[here]!r} or on "
                f"{left.columns[rival[0]]!r}: choose with --join-column."
            )
    return here, there


def _distinct_values(table: Table) -> list[tuple[set[str], bool]]:
    columns = []
    for column in range(len(table.columns)):
        cells = [cell for cell in table.cells(column) if cell]
        values = set(map(folded, set(cells)))
        columns.append((values, len(values) >= 0.95 * max(len(cells), len(table.rows) / 2)))
    return columns


def _likeness(one: str, other: str) -> int:
    """`object_id` is a likelier partner for `id` than another table's own `id` is."""
    short, long = sorted((column_key(one), column_key(other)), key=len)
    if short == long:
        return 1 if short == "id" else 3
    return 2 if long.endswith(short) else 0


def _pairs(left: Table, right: Table, here: int, there: int) -> list[tuple[int, int]]:
    partners = defaultdict(list)
    for position, cell in enumerate(right.cells(there)):
        if cell:
            partners[folded(cell)].append(position)
    matches = [partners.get(folded(cell), []) for cell in left.cells(here)]
    if sum(map(len, matches)) > _MAX_GROWTH * (len(left.rows) + len(right.rows)):
        raise TooLarge(
            f"{left.columns[here]!r} repeats too often in both {left.name} and {right.name} "
            "to join them on it."
        )
    return [(ours, theirs) for ours, found in enumerate(matches) for theirs in found]


def _joined(left: Table, right: Table, here: int, there: int) -> Table:
    """An outer join: a row without a partner may still describe a file."""
    same_name = column_key(left.columns[here]) == column_key(right.columns[there])
    added = [i for i in range(len(right.columns)) if not (same_name and i == there)]
    pairs = _pairs(left, right, here, there)
    rows = [left.rows[ours] + [right.rows[theirs][i] for i in added] for ours, theirs in pairs]
    places = [f"{left.places[ours]} with {right.places[theirs]}" for ours, theirs in pairs]
    for ours in sorted(set(range(len(left.rows))) - {pair[0] for pair in pairs}):
        rows.append(left.rows[ours] + [""] * len(added))
        places.append(left.places[ours])
    for theirs in sorted(set(range(len(right.rows))) - {pair[1] for pair in pairs}):
        blank = [""] * len(left.columns)
        blank[here] = right.rows[theirs][there]
        rows.append(blank + [right.rows[theirs][i] for i in added])
        places.append(right.places[theirs])
    columns = distinct_names(left.columns + [right.columns[i] for i in added])
    name = f"{left.name} with {right.name}"
    return Table(name, columns, rows, places, left.problems + right.problems, joined_on=here)
