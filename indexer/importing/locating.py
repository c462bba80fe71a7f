"""Turns an address that a request names into a file or a folder on this machine."""

import os
import re
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from borso.archive.imports import UPLOADED, checked_address, is_url
from borso.catalog.store import disk_fault, scratch_file
from borso.errors import InvalidInput
from borso.imaging.decoding import IMAGE_SUFFIXES
from indexer.importing.context import Import
from indexer.sources.entries import SHEET_SUFFIXES, suffix_of

Kind = Literal["folder", "zip", "sheet", "iiif", "picture"]


def local_path(run: Import, address: str) -> Path:
    """It lasts until the import ends."""
    archive = run.archive
    if address.startswith(UPLOADED):
        try:
            return run.resources.enter_context(archive.store.local(address.removeprefix(UPLOADED)))
        except FileNotFoundError:
            raise InvalidInput(f"{name_in(address)} is no longer kept: upload it again.") from None
    if not is_url(address):
        return Path(checked_address(archive, address, confined=run.confined))
    try:
        path = run.resources.enter_context(scratch_file(archive.scratch)).with_name(
            name_in(address)
        )
        with path.open("wb") as target:
            run.fetcher.download(address, target, archive.settings.max_file_bytes)
    except OSError as error:
        raise disk_fault(error) from error
    return path


def name_in(address: str) -> str:
    name = unquote(re.split(r"[?#]", address)[0].rstrip("/").rpartition("/")[2])
    return re.sub(r"[^\w .()-]", "_", name)[-60:].lstrip(".") or "download"


def kind_of(path: Path, name: str) -> Kind:
    """By its name where that tells; an address on the web often does not."""
    if path.is_dir():
        return "folder"
    if not path.is_file() or not os.access(path, os.R_OK):
        raise InvalidInput(f"{path} cannot be read.")
    suffix = suffix_of(name)
    if suffix in IMAGE_SUFFIXES:
        return "picture"
    if suffix in SHEET_SUFFIXES:
        return "sheet"
    with path.open("rb") as file:
        start = file.read(1024)
    if suffix == ".zip" or start.startswith(b"PK"):
        return "zip"
    text = start.removeprefix(b"\xef\xbb\xbf").lstrip()
    if suffix == ".json" or text.startswith(b"{"):
        return "iiif"
    if text.startswith(b"<"):
        raise InvalidInput(f"{name} is a web page or XML. Give the address of its IIIF manifest.")
    return "picture" if b"\0" in start else "sheet"
