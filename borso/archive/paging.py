"""Lists that come a page at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Generic, TypeVar

from borso.errors import InvalidInput

Item = TypeVar("Item")


@dataclass(frozen=True)
class Page(Generic[Item]):
    items: list[Item]
    next: str | None
    """The `cursor` of the following page; null on the last."""


def page_of(items: list[Item], limit: int, cursor: Callable[[Item], object]) -> Page[Item]:
    """`items` were fetched with `limit + 1`, to learn whether more follow."""
    return Page(items[:limit], str(cursor(items[limit - 1])) if len(items) > limit else None)


def cursor_numbers(cursor: str, count: int = 1) -> list[int]:
    parts = cursor.split("-")
    if len(parts) != count or not all(part.isdecimal() and len(part) < 19 for part in parts):
        raise InvalidInput("The cursor must be the `next` of an earlier answer.")
    return [int(part) for part in parts]


def batched(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch
