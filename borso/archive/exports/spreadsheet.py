"""An export as CSV, and back.

The cells are for people. The last column holds, as JSON, what they cannot: who decided what, and
the exact form of a value such as a number or a text with a bar in it. An edited cell wins over it.
"""

import csv
import io
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.exports.rows import BATCH, Exported, ExportedTag, exported_batches
from borso.archive.metadata import LAYERS, WITH_LAYERS, merged
from borso.archive.paging import batched
from borso.catalog.columns import among
from borso.catalog.tables import images

DETAILS = "borso_details"
_FIRST = ("id", "collection", "external_id", "name", "record", "public")
_LAST = ("tags", "rejected_tags", "suggestions", DETAILS)
_PREFIX = "metadata."
_MOST_FIELDS = 2000  # further ones go into the details
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NUMBER = re.compile(r"-?\d+(\.\d+)?", re.ASCII)
_RESHAPED = re.compile(r"0\d+(\.\d+)?|\d+\.\d*0|\d{12,}", re.ASCII)  # Excel saves 0012 as 12
_PLAIN = re.compile(r"[^\W\d][^|\0]*(?<!\s)")  # most values: text that is its own cell


def csv_chunks(archive: Archive, image_ids: Sequence[int]) -> Iterator[bytes]:
    fields = _fields(archive, image_ids)
    yield "\ufeff".encode() + _lines([titles_of(fields)])  # without the mark, Excel misreads UTF-8
    for batch in exported_batches(archive, image_ids):
        yield _lines([cells_of(image, fields) for image in batch])


def _fields(archive: Archive, image_ids: Sequence[int]) -> list[str]:
    fields: dict[str, Any] = {}
    for batch in batched(image_ids, 10 * BATCH):
        query = sa.select(*LAYERS).select_from(WITH_LAYERS).where(among(images.c.id, batch))
        with archive.database.read() as connection:
            for row in connection.execute(query.order_by(images.c.id)):
                fields |= merged(row)
    return list(fields)[:_MOST_FIELDS]


@lru_cache(_MOST_FIELDS)
def _title(field: str) -> str:
    clashes = field.lower() in _FIRST + _LAST or field.lower().startswith((_PREFIX, "'"))
    return _PREFIX + field if clashes or _FORMULA.match(field) else field


def _lines(rows: list[list[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def titles_of(fields: Sequence[str]) -> list[str]:
    return [*_FIRST, *map(_title, fields), *_LAST]


def cells_of(image: Exported, fields: Sequence[str]) -> list[str]:
    details = image.model_dump(
        mode="json", exclude={*_FIRST, "metadata", "suggestions"}, exclude_defaults=True
    )
    exact = {_title(field): value for field, value in image.metadata.items()}
    exact |= {name: getattr(image, name) for name in _FIRST[1:-1] if getattr(image, name)}
    exact["tags"] = [tag.concept for tag in image.tags if tag.present]
    exact["rejected_tags"] = [tag.concept for tag in image.tags if not tag.present]
    cells = []
    for title in (*_FIRST[1:-1], *map(_title, fields), *_LAST[:2]):
        value = exact.get(title)
        if value is None or (isinstance(value, str) and _PLAIN.fullmatch(value)):
            cell, is_exact = value or "", True
        else:
            cell = cell_of(value)
            read = _listed(value_of(cell)) if title in _LAST else value_of(cell)
            is_exact = read == value and not _RESHAPED.fullmatch(cell)
        cells.append(cell)
        if is_exact:
            exact.pop(title, None)
    suggestions = cell_of([f"{it.concept} ({it.probability:.2f})" for it in image.suggestions])
    written = json.dumps(details | ({"exact": exact} if exact else {}), ensure_ascii=False)
    return [str(image.id), *cells[:4], str(image.public).upper(), *cells[4:], suggestions, written]


def cell_of(value: Any) -> str:
    """A leading apostrophe keeps a spreadsheet from taking text for a formula."""
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        value = "|".join(value)
    if not isinstance(value, str):
        value = "" if value is None else json.dumps(value, ensure_ascii=False)
    text: str = value.replace("\0", " ")
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def value_of(cell: str) -> str | list[str] | None:
    text = cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell
    values = [value for part in text.split("|") if (value := part.strip())]
    return values if values[1:] else values[0] if values else None


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def from_cells(cells: Mapping[str, str]) -> Exported:
    """Raises ValueError. A field whose cell is empty comes back as None."""
    cells = {_as_written(title.strip()): cell for title, cell in cells.items()}
    details = json.loads(cells[DETAILS])
    if not isinstance(details, dict) or not isinstance(exact := details.get("exact", {}), dict):
        raise ValueError(f"{DETAILS} is not a JSON object")
    values = dict(exact)
    spelling = {title.casefold(): title for title in exact if title not in cells}
    for heading, cell in cells.items():
        title = spelling.get(heading.casefold(), heading)
        if title not in exact or not _shows(cell, exact[title]):
            values[title] = value_of(cell)
    image = Exported.model_validate(
        details
        | {name: values.get(name) for name in _FIRST[1:-1]}
        | {"public": cells.get("public", "").casefold() in ("true", "wahr", "vrai", "yes", "1")}
    )
    image.metadata = {
        title.removeprefix(_PREFIX): value
        for title, value in values.items()
        if title and title not in _FIRST + _LAST
    }
    known = {(tag.concept, tag.present): tag for tag in image.tags}
    image.tags = [
        known.get((concept, present)) or ExportedTag(concept=concept, present=present)
        for title, present in (("tags", True), ("rejected_tags", False))
        for concept in _listed(values.get(title))
    ]
    return image


def _as_written(title: str) -> str:
    """Borso's own headings, whatever case a spreadsheet has given them."""
    if title.lower().startswith(_PREFIX):
        return _PREFIX + title[len(_PREFIX) :]
    return title.lower() if title.lower() in _FIRST + _LAST else title


def _shows(cell: str, value: Any) -> bool:
    """Whether this is the value's cell, as it was written or as a spreadsheet saves it again."""
    written, number = cell_of(value), cell.replace(",", ".")
    if _NUMBER.fullmatch(written) and re.fullmatch(rf"{_NUMBER.pattern}(E\+\d+)?", number):
        return math.isclose(float(number), float(written), rel_tol=1e-5 if "E" in number else 0)
    if isinstance(value, bool):
        return cell.casefold() == written
    return cell.split() == written.split()
