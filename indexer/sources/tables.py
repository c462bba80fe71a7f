"""From a sheet's rows to a table: finding the header, and tidying the cells."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from borso.archive.imports import is_url
from borso.errors import InvalidInput, TooLarge
from borso.imaging.decoding import IMAGE_SUFFIXES
from indexer.sources.entries import Problem, composed, folded, suffix_of
from indexer.sources.sheets import (
    HEADER_WITHIN,
    MAX_BYTES,
    MAX_CELLS,
    NumberedRow,
    filled_count,
    read_rows,
)

MAX_COLUMNS = 2000
MAX_ROW_CHARACTERS = 10**6
_EMPTY = frozenset({"NULL", "\\N"})
_NUMBER = re.compile(r"[-+]?\d[\d.,:/ T-]*")


@dataclass(frozen=True, slots=True)
class Table:
    """Every row has one cell for each column; an empty cell is ""."""

    name: str
    columns: list[str]
    rows: list[list[str]]
    places: list[str]  # where each row is, for messages
    problems: list[Problem] = field(default_factory=list)
    joined_on: int | None = None

    def find(self, *names: str) -> int | None:
        """The first of these columns that exists, whatever its case, spaces and underscores."""
        for name in names:
            if name in self.columns:
                return self.columns.index(name)
            for index, column in enumerate(self.columns):
                if column_key(column) == column_key(name):
                    return index
        return None

    def cells(self, column: int) -> list[str]:
        return [row[column] for row in self.rows]


def column_key(name: str) -> str:
    return re.sub(r"[\s_-]+", "", folded(name))


def values_of(cell: str) -> list[str]:
    return [value for part in cell.split("|") if (value := part.strip())]


def read_table(path: Path, *, max_bytes: int = MAX_BYTES, encoding: str | None = None) -> Table:
    return table_of(path.name, read_rows(path, max_bytes=max_bytes, encoding=encoding))


def table_of(name: str, rows: list[NumberedRow]) -> Table:
    start = _header_position(name, rows)
    header = [" ".join(composed(cell).split())[:190] for cell in rows[start][1]]
    width = len(header)
    if width > MAX_COLUMNS:
        raise TooLarge(f"{name} has {width:,} columns; the limit is {MAX_COLUMNS:,}.")
    if width * len(rows) > MAX_CELLS:
        raise TooLarge(f"{name} has more than the limit of {MAX_CELLS:,} cells.")
    kept, places, problems = [], [], []
    for number, cells in islice(rows, start + 1, None):
        cells = ["" if (text := cell.strip()) in _EMPTY else text for cell in cells]
        if not (whole := "".join(cells)).isascii():
            cells = [composed(cell) for cell in cells]
        if len(whole) > MAX_ROW_CHARACTERS:
            reason = f"is longer than the limit of {MAX_ROW_CHARACTERS:,} characters"
            problems.append(Problem(f"{name} row {number}", reason))
        elif any(cells[width:]):
            reason = "has more cells than the header: put quotes round a value with a separator"
            problems.append(Problem(f"{name} row {number}", reason))
        elif any(cells) and cells[:width] != header:  # joined exports repeat their header
            kept.append(cells[:width] + [""] * (width - len(cells)))
            places.append(f"{name} row {number}")
    used = [i for i, title in enumerate(header) if title or any(row[i] for row in kept)]
    if len(used) < width:
        kept = [[row[i] for i in used] for row in kept]
    columns = distinct_names(header[i] or f"Column {i + 1}" for i in used)
    return Table(name, columns, kept, places, problems)


def distinct_names(names: Iterable[str]) -> list[str]:
    taken: dict[str, str] = {}
    for name in names:
        free, count = name, 1
        while free.casefold() in taken:
            count += 1
            free = f"{name} ({count})"
        taken[free.casefold()] = free
    return list(taken.values())


def _header_position(name: str, rows: list[NumberedRow]) -> int:
    """Titles and export details above the header are narrower than the table."""
    if not rows:
        raise InvalidInput(f"{name} is empty.")
    top = [cells for _, cells in rows[:HEADER_WITHIN]]
    counts = sorted(map(filled_count, top))
    usual = counts[len(counts) * 3 // 4]
    candidates = []
    for position, cells in enumerate(top):
        wide = filled_count(cells) >= 0.75 * usual
        if _reads_as_names(cells):
            if wide:
                return position
            candidates.append(position)
        elif wide and not cells[0].rstrip().endswith(":"):
            break
    if candidates:  # a header that leaves some columns unnamed
        best = max(candidates, key=lambda position: filled_count(top[position]))
        if 2 * filled_count(top[best]) > usual:
            return best
    raise InvalidInput(f"{name} has no row of column names above its data: add one.")


def _reads_as_names(cells: list[str]) -> bool:
    names = [name for cell in cells if (name := cell.strip())]
    if any(is_url(name) or suffix_of(name) in IMAGE_SUFFIXES for name in names):
        return False
    is_detail = names[0].endswith(":") and not names[-1].endswith(":")
    return not is_detail and 2 * sum(bool(_NUMBER.fullmatch(n)) for n in names) < len(names)
