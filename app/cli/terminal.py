"""What commands share: the archive that the environment names, and output that stays text."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from borso.archive.archive import Archive

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def opened_archive(**overrides: Any) -> "Archive":
    from borso.archive.opening import open_archive
    from borso.archive.settings import read_settings

    return open_archive(read_settings(**overrides))


def printable(value: object) -> str:
    """Names come from files; their control characters must not steer the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(value))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(heading, overflow="fold") for heading in headings), box=None)
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 10_000  # a line a row, for grep
    console.print(table)


def print_json(value: object) -> None:
    from pydantic_core import to_json

    print(to_json(value, indent=2).decode())
