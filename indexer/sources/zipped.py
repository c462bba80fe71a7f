"""Lists the pictures in a ZIP file. Nothing is ever written under an entry's own name."""

import shutil
import stat
import zipfile
import zlib
from contextlib import suppress
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from borso.errors import InvalidInput, TooLarge
from indexer.sources.entries import (
    Entry,
    Listing,
    Problem,
    composed,
    identifier,
    is_litter,
    why_not_a_picture,
)

# Scans shrink a few times and spreadsheets some tens; only padding shrinks this much.
MAX_RATIO = 200
_RATIO_APPLIES_FROM = 2**28
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800


def open_zip(path: Path, *, max_bytes: int, max_entries: int) -> zipfile.ZipFile:
    """Checks the declared sizes, beyond which `zipfile` does not read."""
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError):
        raise InvalidInput(f"{path.name} is damaged, cut short, or not a ZIP file.") from None
    members = archive.infolist()
    expanded = sum(member.file_size for member in members)
    if len(members) > max_entries:
        excess = f"has {len(members):,} entries; the limit is {max_entries:,}"
    elif expanded > max_bytes:
        excess = f"expands to {expanded:,} bytes; the limit is {max_bytes:,}"
    elif expanded > max(_RATIO_APPLIES_FROM, MAX_RATIO * path.stat().st_size):
        excess = f"expands to more than {MAX_RATIO} times its size, which is the limit"
    else:
        return archive
    archive.close()
    raise TooLarge(f"{path.name} {excess}.")


def list_zip(archive: zipfile.ZipFile, *, max_file_bytes: int) -> Listing:
    listing = Listing()
    entries: dict[str, Entry] = {}
    for member in archive.infolist():
        written = _name_of(member)
        parts = [part for part in written.split("/") if part not in ("", ".")]
        name = identifier("/".join(parts))
        if ".." in parts or PureWindowsPath(written).anchor:
            listing.problems.append(Problem(written, "its name leads outside the ZIP file"))
        elif written.endswith("/") or any(map(is_litter, parts)):
            continue
        elif reason := why_not_a_picture(name) or _why_unreadable(member, max_file_bytes):
            listing.problems.append(Problem(name, reason))
            listing.unseen.append(name)
        elif name in entries:
            listing.problems.append(Problem(name, "the ZIP file holds this name twice"))
        else:
            stamp = f"{member.file_size}:{member.CRC}"
            entries[name] = Entry(name, name, None, partial(_copy, archive, member), stamp)
    listing.entries = [entries[name] for name in sorted(entries)]
    return listing


def _name_of(member: zipfile.ZipInfo) -> str:
    name = member.filename
    if not member.flag_bits & _UTF8_NAME:
        with suppress(UnicodeError):  # macOS writes UTF-8 without saying so
            name = name.encode("cp437").decode()
    return composed(name).replace("\\", "/")


def _why_unreadable(member: zipfile.ZipInfo, max_file_bytes: int) -> str | None:
    if stat.S_ISLNK(member.external_attr >> 16):
        return "a link"
    if member.flag_bits & _ENCRYPTED:
        return "protected by a password"
    # zipfile expands the other methods in memory without a bound.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return "compressed by a method other than Deflate: unpack the ZIP and import the folder"
    if member.file_size > max_file_bytes:
        return f"{member.file_size:,} bytes; the limit is {max_file_bytes:,}"
    return None


def _copy(archive: zipfile.ZipFile, member: zipfile.ZipInfo, target: BinaryIO) -> None:
    try:
        with archive.open(member) as source:
            shutil.copyfileobj(source, target)
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise InvalidInput("The ZIP file is damaged at this entry.") from None
