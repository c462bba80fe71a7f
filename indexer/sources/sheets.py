"""Reads a CSV or XLSX catalogue, as people save them, into rows of text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from charset_normalizer import from_bytes

from borso.archive.imports import is_url
from borso.errors import InvalidInput, TooLarge
from borso.imaging.decoding import IMAGE_SUFFIXES
from indexer.sources.entries import Problem, composed, folded, suffix_of
from indexer.sources.workbooks import visible_sheets
from indexer.sources.zipped import open_zip

NumberedRow = tuple[int, list[str]]  # the row's number, as a spreadsheet shows it, and its cells

MAX_BYTES = 10**9
MAX_CELLS = 10**8
MAX_COLUMNS = 2000
MAX_ROW_CHARACTERS = 10**6
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_HEADER_WITHIN = 50
_EMPTY = frozenset({"NULL", "\\N"})
_NUMBER = re.compile(r"[-+]?\d[\d.,:/ T-]*")

csv.field_size_limit(2**31 - 1)  # transcriptions pass the default of 128 KB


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


def read_rows(
    path: Path, *, max_bytes: int = MAX_BYTES, encoding: str | None = None
) -> list[NumberedRow]:
    """The rows that are not empty, with their cells as they are written."""
    content = read_bytes(path, max_bytes)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InvalidInput(
            f"{path.name} is an .xls workbook, or has a password: save it as plain XLSX or CSV."
        )
    if content.startswith(b"PK\x03\x04"):
        open_zip(path, max_bytes=4 * max_bytes, max_entries=100_000).close()
        return _workbook_rows(path.name, content)
    return _filled(_csv_rows(path.name, _text(path.name, content, encoding)))


def read_bytes(path: Path, max_bytes: int) -> bytes:
    try:
        if (size := path.stat().st_size) > max_bytes:
            raise TooLarge(f"{path.name} has {size:,} bytes; the limit is {max_bytes:,}.")
        return path.read_bytes()
    except OSError as error:
        raise InvalidInput(f"{path} cannot be read: {error.strerror}.") from None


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


def _text(name: str, content: bytes, encoding: str | None) -> str:
    try:
        match = None if encoding else from_bytes(content, cp_isolation=_ENCODINGS).best()
        text = content.decode(encoding or (match.encoding if match else "utf-8"))
    except (UnicodeError, LookupError):
        raise InvalidInput(
            f"{name} does not read as {encoding or 'UTF-8, UTF-16 or Windows-1252'}: "
            "save it as CSV UTF-8 or XLSX, or name its encoding with --encoding."
        ) from None
    if "\0" in text:
        raise InvalidInput(f"{name} holds NUL bytes: save it as CSV UTF-8 or as XLSX.")
    return text.removeprefix("\ufeff")


def _csv_rows(name: str, text: str) -> Iterator[list[str]]:
    lines = io.StringIO(text, newline="")
    if stated := re.match(r'"?sep=(.)"?\s', text):
        lines.readline()
    separator = stated[1] if stated else max(",;\t|", key=lambda each: _regularity(text, each))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 0
    try:
        for row in reader:
            line = reader.line_num
            yield row
    except csv.Error:
        raise InvalidInput(
            f"{name} has an unpaired quotation mark in the row that starts on line {line + 1}."
        ) from None


def _regularity(text: str, separator: str) -> tuple[float, bool, int]:
    """The true separator cuts the largest share of rows into equally many cells, and not one."""
    lines = io.StringIO(text[: 2**20], newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    widths = Counter(len(row) for row in islice(filter(None, reader), _HEADER_WITHIN))
    rows, width = max(((n, width) for width, n in widths.items() if width > 1), default=(0, 0))
    # Commas and bars also occur inside values.
    return rows / max(widths.total(), 1), separator in ";\t", width


def _workbook_rows(name: str, content: bytes) -> list[NumberedRow]:
    """The visible sheet with the most cells: a catalogue often has a cover or notes beside it."""
    sheets = map(_filled, visible_sheets(name, content, MAX_CELLS))
    rows = max(sheets, key=lambda rows: sum(_count(cells) for _, cells in rows), default=[])
    width = max((len(cells) for _, cells in rows), default=0)
    for _, cells in rows[:_HEADER_WITHIN]:  # so that a column without a name is still a column
        cells.extend([""] * (width - len(cells)))
    return rows


def _filled(rows: Iterable[list[str]]) -> list[NumberedRow]:
    return [(number, row) for number, row in enumerate(rows, 1) if any(map(str.strip, row))]


def _count(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _header_position(name: str, rows: list[NumberedRow]) -> int:
    """Titles and export details above the header are narrower than the table."""
    if not rows:
        raise InvalidInput(f"{name} is empty.")
    top = [cells for _, cells in rows[:_HEADER_WITHIN]]
    counts = sorted(map(_count, top))
    usual = counts[len(counts) * 3 // 4]
    candidates = []
    for position, cells in enumerate(top):
        wide = _count(cells) >= 0.75 * usual
        if _reads_as_names(cells):
            if wide:
                return position
            candidates.append(position)
        elif wide and not cells[0].rstrip().endswith(":"):
            break
    if candidates:  # a header that leaves some columns unnamed
        best = max(candidates, key=lambda position: _count(top[position]))
        if 2 * _count(top[best]) > usual:
            return best
    raise InvalidInput(f"{name} has no row of column names above its data: add one.")


def _reads_as_names(cells: list[str]) -> bool:
    names = [name for cell in cells if (name := cell.strip())]
    if any(is_url(name) or suffix_of(name) in IMAGE_SUFFIXES for name in names):
        return False
    is_detail = names[0].endswith(":") and not names[-1].endswith(":")
    return not is_detail and 2 * sum(bool(_NUMBER.fullmatch(n)) for n in names) < len(names)
