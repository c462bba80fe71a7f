"""A catalogue as the source of an import: one of its columns holds paths or URLs."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import BinaryIO
from urllib.parse import unquote

from borso.archive.imports import is_url
from borso.imaging.decoding import IMAGE_SUFFIXES
from indexer.sources.entries import Entry, Listing, identifier, suffix_of
from indexer.sources.file_names import Pairing
from indexer.sources.pairing import is_derivative
from indexer.sources.tables import Table, column_key, values_of

_SAMPLE = 500
_PICTURE_WORDS = ("image", "img", "photo", "picture", "thumbnail", "scan")
_OTHER_MEDIA = frozenset({".htm", ".html", ".json", ".mov", ".mp3", ".mp4", ".wav", ".xml"})


def has_paths(table: Table) -> bool:
    cells = (value for row in _sample(table) for cell in row for value in values_of(cell))
    return any(not is_url(cell) and suffix_of(cell) in IMAGE_SUFFIXES for cell in cells)


def url_column(table: Table) -> int | None:
    """The column with the most addresses of pictures; one of thumbnails only as a last resort."""
    ranked = []
    for column, name in enumerate(table.columns):
        urls = [url for row in _sample(table) for url in values_of(row[column]) if is_url(url)]
        count = sum(_suffix_of_url(url) in IMAGE_SUFFIXES for url in urls)
        is_named = column_key(name) == "url" or any(w in name.lower() for w in _PICTURE_WORDS)
        # A column of licences repeats one address.
        if count or (is_named and 2 * len(set(urls)) > len(urls) and "right" not in name.lower()):
            ranked.append((count > 0, not is_derivative(name), count, len(urls), -column))
    return -max(ranked)[-1] if ranked else None


def list_column(
    table: Table,
    column: int,
    local: tuple[Sequence[Entry], Pairing] | None,
    download: Callable[[str, BinaryIO], object],
) -> tuple[Listing, Pairing]:
    """The entries that a column names, and their rows.

    Paths are only ever matched against `local`, the listing of the sheet's own folder, so no
    cell can reach a file outside it.
    """
    listing, pairing = Listing(), Pairing(column)
    if local:
        entries, found = local
        pairing.ambiguous, pairing.by_key = found.ambiguous, found.by_key
        for position in sorted(found.rows_of):
            pairing.rows_of[len(listing.entries)] = found.rows_of[position]
            listing.entries.append(entries[position])
    positions: dict[str, int] = {}
    for row, cell in enumerate(table.cells(column)):
        for url in filter(is_url, values_of(cell)):
            if _suffix_of_url(url) in _OTHER_MEDIA:
                pairing.ambiguous[row] = f"{url} is not a picture"
                continue
            if url not in positions:
                positions[url] = len(listing.entries)
                listing.entries.append(url_entry(url, download))
            pairing.rows_of.setdefault(positions[url], []).append(row)
    return listing, pairing


def url_entry(url: str, download: Callable[[str, BinaryIO], object]) -> Entry:
    name = unquote(url.rstrip("/").rpartition("/")[2]) if url.count("/") > 2 else url
    is_iiif = name.partition(".")[0] in ("default", "native") and url.count("/") > 6
    name = identifier(url.split("/")[-5] if is_iiif else name)
    return Entry(identifier(url), name, None, partial(download, url), url)


def _suffix_of_url(url: str) -> str:
    # The page about a file on Wikimedia Commons is named like the file.
    if "/wiki/" in url and "/wiki/Special:" not in unquote(url):
        return ".html"
    return suffix_of(url.partition("?")[0].partition("#")[0])


def _sample(table: Table) -> list[list[str]]:
    return table.rows[:: len(table.rows) // _SAMPLE + 1]
