"""Works out which column of a catalogue names the files."""

import re
from collections import Counter
from collections.abc import Sequence
from urllib.parse import unquote

from borso.errors import InvalidInput
from indexer.sources.entries import folded
from indexer.sources.file_names import (
    NOT_IN_FILE_NAMES,
    FileNames,
    Pairing,
    compiled_pattern,
    without_suffix,
)
from indexer.sources.tables import Table, values_of

_SAMPLE = 2000
_DERIVATIVE = re.compile(r"thumb|small|preview|icon", re.IGNORECASE)


def pair(
    table: Table,
    names: Sequence[str],
    *,
    column: int | None = None,
    pattern: str | None = None,
    paths_only: bool = False,
) -> Pairing | None:
    """`names` are paths with forward slashes. None means that no column names any of them."""
    expression = compiled_pattern(pattern) if pattern else None
    files = FileNames(names, expression)
    if column is None and expression is None:
        column = _column_of_paths(table, set(names))
    if column is None and len(names) > _SAMPLE:
        sample = FileNames(names[:: len(names) // _SAMPLE + 1], expression)
        column = _likely_column(table, sample, paths_only, least=_SAMPLE // 50)
    if column is None:
        column = _likely_column(table, files, paths_only, least=1)
    return None if column is None else files.pair(table.cells(column), column)


def _column_of_paths(table: Table, names: set[str]) -> int | None:
    """The usual case, settled at once: one column holds most files' very names."""
    first = table.rows[:200]
    likely = [at for at in range(len(table.columns)) if any(row[at] in names for row in first)]
    if len(likely) == 1 and len(names.intersection(table.cells(likely[0]))) >= 0.8 * len(names):
        return likely[0]
    return None


def is_derivative(column: str) -> bool:
    return _DERIVATIVE.search(column) is not None


def _likely_column(table: Table, files: FileNames, paths_only: bool, least: int) -> int | None:
    words = {stem.rpartition("/")[2] for stem in files.stems}
    words |= {NOT_IN_FILE_NAMES.sub("_", k) for s in files.stems for k, _ in files.keys_in(s)}
    words = {word.replace("-", "_") for word in words}
    scored = []
    for column in range(len(table.columns)):
        cells = table.cells(column)
        if not _mentions_any(cells, words):
            continue
        pairing = files.pair(cells, column)
        # A year or a category is shared by many rows, and so identifies none.
        repeats = Counter(cells)
        score = sum(
            1 / repeats[cells[rows[0]]] if pairing.by_key and column != table.joined_on else 1
            for rows in pairing.rows_of.values()
        )
        # A few numbers in any column may be in files' names by chance.
        needed = max(least, pairing.by_key * min(len(files.names), len(cells)) / 10)
        if score + len(pairing.ambiguous) >= needed and not (paths_only and pairing.by_key):
            scored.append((score, pairing))
    if not scored:
        return None
    top = max(score for score, _ in scored)
    close = [(score, pairing) for score, pairing in scored if score >= 0.8 * top]
    close.sort(key=lambda it: (is_derivative(table.columns[it[1].column]), it[1].by_key, -it[0]))
    best = close[0][1]
    for _, rival in close[1:]:
        differing = sum(
            not set(rows) & set(best.rows_of.get(position, rows))
            for position, rows in rival.rows_of.items()
        )
        if rival.by_key == best.by_key and 2 * differing > len(rival.rows_of):
            raise InvalidInput(
                f"In {table.name}, both {table.columns[best.column]!r} and "
                f"{table.columns[rival.column]!r} match the files' names, but differently: "
                "say which column names the files (--key-column)."
            )
    return best.column


def _mentions_any(cells: Sequence[str], words: set[str]) -> bool:
    """A quick look, on the column as one string, that spares most columns the full pairing."""
    text = folded("|".join(set(cells)))
    text = unquote(text) if "%" in text else text
    text = text.replace("-", "_").replace("\\", "/").replace(":", "_")
    for value in values_of(text):
        name = value.partition("?")[0].rpartition("/")[2]
        if without_suffix(name) in words or value.replace("/", "_") in words:
            return True
    return False
