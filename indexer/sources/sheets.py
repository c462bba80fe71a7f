"""Reads a CSV or XLSX catalogue, as people save them, into rows of text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from charset_normalizer import from_bytes

from borso.errors import InvalidInput, TooLarge
from indexer.sources.workbooks import visible_sheets
from indexer.sources.zipped import open_zip

NumberedRow = tuple[int, list[str]]  # the row's number, as a spreadsheet shows it, and its cells

MAX_BYTES = 10**9
MAX_CELLS = 10**8
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
HEADER_WITHIN = 50

csv.field_size_limit(2**31 - 1)  # transcriptions pass the default of 128 KB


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
    widths = Counter(len(row) for row in islice(filter(None, reader), HEADER_WITHIN))
    rows, width = max(((n, width) for width, n in widths.items() if width > 1), default=(0, 0))
    # Commas and bars also occur inside values.
    return rows / max(widths.total(), 1), separator in ";\t", width


def _workbook_rows(name: str, content: bytes) -> list[NumberedRow]:
    """The visible sheet with the most cells: a catalogue often has a cover or notes beside it."""
    sheets = map(_filled, visible_sheets(name, content, MAX_CELLS))
    rows = max(sheets, key=lambda rows: sum(filled_count(cells) for _, cells in rows), default=[])
    width = max((len(cells) for _, cells in rows), default=0)
    for _, cells in rows[:HEADER_WITHIN]:  # so that a column without a name is still a column
        cells.extend([""] * (width - len(cells)))
    return rows


def _filled(rows: Iterable[list[str]]) -> list[NumberedRow]:
    return [(number, row) for number, row in enumerate(rows, 1) if any(map(str.strip, row))]


def filled_count(cells: Sequence[str]) -> int:
    return sum(1 for cell in cells if cell.strip())
