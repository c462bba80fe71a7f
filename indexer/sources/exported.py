"""Reads Borso's own exports, CSV or JSON Lines."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from borso.archive.exports.rows import Exported
from borso.archive.exports.spreadsheet import DETAILS, from_cells
from borso.archive.metadata import checked_metadata
from borso.errors import BorsoError, InvalidInput
from indexer.sources.sheets import NumberedRow


def is_json_lines(path: Path) -> bool:
    return path.suffix.lower() == ".jsonl"


def is_export(rows: list[NumberedRow]) -> bool:
    return _header_position(rows) is not None


def _header_position(rows: list[NumberedRow]) -> int | None:
    titles = ([cell.strip().casefold() for cell in cells] for _, cells in rows[:50])
    return next((position for position, row in enumerate(titles) if DETAILS in row), None)


def from_json_lines(name: str, content: bytes) -> list[Exported]:
    lines = enumerate(content.removeprefix(b"\xef\xbb\xbf").splitlines(), 1)
    return [
        _checked(f"{name} line {number}", partial(Exported.model_validate_json, line))
        for number, line in lines
        if line.strip()
    ]


def from_rows(name: str, rows: list[NumberedRow]) -> list[Exported]:
    (_, header), *body = rows[_header_position(rows) :]
    return [
        _checked(
            f"{name} row {number}", partial(from_cells, dict(zip(header, cells, strict=False)))
        )
        for number, cells in body
    ]


def _checked(place: str, parse: Callable[[], Exported]) -> Exported:
    try:
        image = parse()
        image.metadata = checked_metadata(image.metadata)
    except ValidationError as error:
        fault = error.errors()[0]
        cause = f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}".lstrip(": ")
    except (ValueError, KeyError, RecursionError):
        cause = f"its {DETAILS} cell is missing or damaged"
    except BorsoError as error:
        cause = str(error)
    else:
        return image
    raise InvalidInput(f"{place} is not as Borso exports an image ({cause}).")
