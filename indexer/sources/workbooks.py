"""Reads the sheets of an XLSX workbook as they are shown."""

import datetime
import io
import re
import warnings
from typing import Any

from borso.errors import InvalidInput, TooLarge


def visible_sheets(name: str, content: bytes, max_cells: int) -> list[list[list[str]]]:
    """Each sheet's rows, without their trailing empty cells."""
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            return [_rows(name, sheet, max_cells) for sheet in visible]
    except TooLarge:
        raise
    except Exception as error:  # openpyxl lets through whatever its parsers raise
        raise InvalidInput(f"{name} cannot be read as a workbook: save it as XLSX.") from error


def _rows(name: str, sheet: Any, max_cells: int) -> list[list[str]]:
    sheet.reset_dimensions()  # many programs state them wrongly
    rows, count = [], 0
    for row in sheet.rows:
        if (count := count + len(row) + 1) > max_cells:
            raise TooLarge(f"{name} has more than the limit of {max_cells:,} cells.")
        rows.append(cells := [_shown(cell) for cell in row])
        while cells and not cells[-1]:  # formatting often reaches far beyond the data
            cells.pop()
    return rows


def _shown(cell: Any) -> str:
    """A cell as the spreadsheet shows it: the number 12 in the format 0000 is "0012"."""
    value = cell.value
    if value is None or cell.data_type == "e":
        return ""
    if isinstance(value, str):
        return value.replace("_x000D_", "")  # Excel's spelling of a carriage return
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if not isinstance(value, int | float):
        return str(value)
    if digits := re.fullmatch(r"(0+)(?:\.(0+))?", cell.number_format or ""):
        decimals = len(digits[2] or "")
        if round(value, decimals) == value:
            return f"{value:0{len(digits[0])}.{decimals}f}"
    return str(value) if isinstance(value, int) else f"{value:.15g}"
