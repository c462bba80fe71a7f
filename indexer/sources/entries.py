"""What every source yields: entries to import, and the problems that it met on the way."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from borso.imaging.decoding import IMAGE_SUFFIXES
from borso.imaging.source import Box

SHEET_SUFFIXES = frozenset({".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods", ".jsonl"})

_CONTROL = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff]")
_LITTER = frozenset(
    {
        "#recycle",
        "#snapshot",
        "$recycle.bin",
        "@eadir",
        "__macosx",
        "desktop.ini",
        "ehthumbs.db",
        "icon\r",
        "lost+found",
        "system volume information",
        "thumbs.db",
    }
)


@dataclass(frozen=True, slots=True)
class Problem:
    """Something that was left out, and why."""

    item: str
    reason: str


@dataclass(frozen=True, slots=True)
class Region:
    """A part of a picture that its source marks, in the coordinates of its canvas."""

    box: Box
    tags: tuple[str, ...] = ()
    note: str = ""


@dataclass(frozen=True, slots=True)
class Description:
    """What a source says of a picture. A field whose value is None is stated to be empty."""

    metadata: Mapping[str, Any] = field(default_factory=dict)
    record: str | None = None
    public: bool | None = None
    tags: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by where they come from
    of_record: bool = False  # the metadata is true of every view of the record
    external_id: str | None = None


@dataclass(frozen=True, slots=True)
class Entry:
    """One file of a source. It has a `path` if it lies on disk, and otherwise `copy_to`."""

    key: str  # the same from one import of the source to the next
    name: str
    path: Path | None = None
    copy_to: Callable[[BinaryIO], object] | None = None
    stamp: str = ""  # changes when the bytes do; a file on disk is asked for its own
    canvas: Mapping[str, Any] | None = None
    regions: tuple[Region, ...] = ()


@dataclass(slots=True)
class Listing:
    entries: list[Entry] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    # Folders that are empty or unreadable, as an unmounted one is. Nothing in them is pruned.
    unseen: list[str] = field(default_factory=list)


def is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _LITTER


def suffix_of(name: str) -> str:
    dot = name.rfind(".")
    return name[dot:].lower() if dot > name.rfind("/") else ""


def why_not_a_picture(name: str) -> str | None:
    suffix = suffix_of(name)
    if suffix in IMAGE_SUFFIXES:
        return None
    if suffix in SHEET_SUFFIXES - {".txt"}:
        return "a spreadsheet: import it by itself to describe the images with it"
    if suffix == ".zip":
        return "a ZIP file: import it by itself"
    return "its name does not end as an image's or a PDF's does"


def identifier(text: str) -> str:
    """The text as a name that the catalogue can store and index; different texts stay apart."""
    if len(text) <= 200 and text.isprintable():
        return text
    written = _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text).encode()
    if len(written) <= 900:
        return written.decode()
    return f"{written[:800].decode(errors='ignore')}~{hashlib.sha256(written).hexdigest()[:12]}"


def composed(text: str) -> str:
    """macOS writes é as e and an accent; spreadsheets write it as one character."""
    return unicodedata.normalize("NFC", text)


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
