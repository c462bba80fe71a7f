"""The course of an import, for each kind of source."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from shutil import copyfileobj
from typing import BinaryIO
from uuid import uuid4

from borso.archive.entries import page_suffix
from borso.archive.exports.rows import Exported
from borso.archive.imports import UPLOADED, is_url
from indexer.importing.context import Import
from indexer.importing.existing import describe_existing, describes_local_images
from indexer.importing.identity import identify, imported_folder
from indexer.importing.locating import kind_of, local_path, name_in
from indexer.importing.pruning import settle_missing
from indexer.importing.regions import enter_marked
from indexer.importing.restoring import find_images, restore
from indexer.importing.syncing import Described, Sync
from indexer.sources import iiif_documents
from indexer.sources.catalogue import Catalogue, Columns, combined
from indexer.sources.entries import Description, Entry, Listing, composed, identifier
from indexer.sources.exported import from_json_lines, from_rows, is_export, is_json_lines
from indexer.sources.file_names import Pairing
from indexer.sources.folder import entry_at, list_folder, printable
from indexer.sources.iiif import MAX_DOCUMENT_BYTES, IiifWalk
from indexer.sources.sheet_source import has_paths, list_column, url_column
from indexer.sources.sheets import read_bytes, read_rows
from indexer.sources.tables import Table, table_of
from indexer.sources.zipped import list_zip, open_zip


def import_source(run: Import) -> None:
    request, settings = run.request, run.archive.settings
    path = local_path(run, request.source)
    name = name_in(request.source) if _is_remote(request.source) else path.name
    kind = kind_of(path, name)
    sheets = [path] * (kind == "sheet") + [local_path(run, each) for each in request.metadata]
    tables, exported = _read_sheets(run, sheets)
    columns = Columns(
        request.key_column,
        request.pattern,
        request.record_column,
        request.join_column,
        request.tag_columns,
        request.public_column,
    )
    catalogue = Catalogue(tables, columns)
    title = name if kind == "folder" else Path(name).stem
    if kind == "folder":
        listing = _list_folder(run, path)
        named = {
            printable(sheet.relative_to(path)) for sheet in sheets if sheet.is_relative_to(path)
        }
        listing.problems = [each for each in listing.problems if each.item not in named]
        _import_listing(run, listing, title, catalogue)
    elif kind == "zip":
        zipped = open_zip(
            path, max_bytes=settings.max_zip_bytes, max_entries=settings.max_zip_entries
        )
        run.resources.enter_context(zipped)
        listing = list_zip(zipped, max_file_bytes=settings.max_file_bytes)
        _import_listing(run, listing, title, catalogue)
    elif kind == "picture":
        _import_listing(run, Listing([_lone_entry(run, path, name)]), title, catalogue)
    elif kind == "iiif":
        _import_iiif(run, path, name, catalogue)
    elif tables:
        _import_sheet(run, path, title, catalogue)
    elif not _is_remote(request.source):
        _import_files_beside(run, path.parent, exported)
    if exported:
        restore(run, exported)


def _read_sheets(run: Import, paths: list[Path]) -> tuple[list[Table], list[Exported]]:
    """Catalogues, and the images in any of Borso's own exports."""
    tables, exported = [], []
    most = run.archive.settings.max_sheet_bytes
    for path in paths:
        run.check_in()
        if is_json_lines(path):
            exported += from_json_lines(path.name, read_bytes(path, most))
        elif is_export(rows := read_rows(path, max_bytes=most, encoding=run.request.encoding)):
            exported += from_rows(path.name, rows)
        else:
            tables.append(table_of(path.name, rows))
    return tables, exported


def _import_files_beside(run: Import, folder: Path, exported: list[Exported]) -> None:
    """An export that lies in its images' folder brings them into an archive that lacks them."""
    if exported and not find_images(run, exported[:1000]):
        names = {each.name.removesuffix(page_suffix(each.page - 1)) for each in exported}
        if entries := [it for it in _list_folder(run, folder).entries if it.name in names]:
            _import_listing(run, Listing(entries), exported[0].collection, Catalogue([], Columns()))


def _is_remote(address: str) -> bool:
    return is_url(address) or address.startswith(UPLOADED)


def _list_folder(run: Import, folder: Path) -> Listing:
    own = (run.archive.folder, run.archive.models)
    return list_folder(folder, within=run.roots, leave_out=own, check_in=run.check_in)


def _lone_entry(run: Import, path: Path, name: str) -> Entry:
    name = identifier(composed(name))
    if not _is_remote(run.request.source):
        return Entry(name, name, path)

    def copy_to(target: BinaryIO) -> None:
        with path.open("rb") as temporary:
            copyfileobj(temporary, target)

    return Entry(name, name, None, copy_to, stamp=uuid4().hex)


def _import_listing(
    run: Import,
    listing: Listing,
    title: str,
    catalogue: Catalogue,
    settled: Sequence[tuple[Table, Pairing]] = (),
    part_of: Path | None = None,
) -> None:
    """`part_of` is a folder that was imported whole, and that the listed files lie in."""
    if part_of:
        listing.entries = [entry_at(part_of, entry.path or part_of) for entry in listing.entries]
    described = _described(run, [(e, Description()) for e in listing.entries], catalogue, settled)
    run.note_all("skipped", listing.problems)
    if not listing.entries:
        run.note("notice", title, "no images were found")
    source = identify(run, str(part_of or run.request.source), title, listing.entries)
    sync = Sync(run, source, None if part_of else {entry.key for entry in listing.entries})
    run.activity, run.total = "Importing", len(described)
    sync.take(described)
    is_partial = settled and any(table.problems for table in catalogue.tables)
    doubt = "some rows of the spreadsheet could not be read" if is_partial else None
    if not part_of:
        settle_missing(run, source, sync.seen, listing.unseen, doubt)
    elif run.request.prune:
        run.note("notice", title, f"nothing was pruned: for that, import {part_of} itself")


def _described(
    run: Import,
    found: list[Described],
    catalogue: Catalogue,
    settled: Sequence[tuple[Table, Pairing]] = (),
) -> list[Described]:
    """The entries with what the catalogue and their folders add to their own descriptions."""
    request = run.request
    if not (catalogue.tables or request.tags_from_folders):
        return found
    match = catalogue.match([entry.name for entry, _ in found], settled)
    run.note_match(match, [entry.name for entry, _ in found] if catalogue.tables else [])
    # A row that has left the sheet must not leave its image public.
    unlisted = Description(public=False if request.public_column else None)
    # A folder that is zipped whole lends its name to every entry, and is no concept.
    tops = {entry.name.partition("/")[0] for entry, _ in found}
    wrapped = len(tops) == 1 and any(not it.path and it.name.count("/") > 1 for it, _ in found)
    described = []
    for position, (entry, own) in enumerate(found):
        description = match.descriptions.get(position, unlisted)
        if entry.canvas:
            description = combined(own, description)
        elif request.tags_from_folders:
            folders = tuple(entry.name.split("/")[int(wrapped) : -1])
            description = replace(description, tags={**description.tags, "folders": folders})
        described.append((entry, description))
    return described


def _import_iiif(run: Import, path: Path, name: str, catalogue: Catalogue) -> None:
    address, settings = run.request.source, run.archive.settings
    document = iiif_documents.parse(read_bytes(path, MAX_DOCUMENT_BYTES), name)
    walk = IiifWalk(
        run.fetcher,
        lambda problem: run.note_all("skipped", [problem]),
        max_depth=settings.max_iiif_depth,
        max_documents=settings.max_iiif_documents,
        max_file_bytes=settings.max_file_bytes,
    )
    manifests = filter(None, walk.manifests(document, address if is_url(address) else name))
    if catalogue.tables:  # pairing needs every name first
        manifests = filter(None, [_described(run, list(chain(*manifests)), catalogue)])
    first = next(manifests, [])
    title = iiif_documents.label_of(document) or Path(name).stem
    source = identify(run, address, title, [entry for entry, _ in first])
    sync = Sync(run, source, None)
    for manifest in chain([first], manifests):
        run.activity, run.total = "Downloading", run.total + len(manifest)
        sync.take(manifest)
        enter_marked(run, source, [entry for entry, _ in manifest])
    doubt = None if walk.complete else "some manifests could not be read"
    settle_missing(run, source, sync.seen, doubt=doubt)


def _import_sheet(run: Import, path: Path, title: str, catalogue: Catalogue) -> None:
    """Files beside the sheet come first, then images already in the archive, then its URLs."""
    key = run.request.key_column
    for table in catalogue.tables:
        if not _is_remote(run.request.source) and has_paths(table):
            beside = _list_folder(run, path.parent)
            pairing = catalogue.pairing(
                table, [entry.name for entry in beside.entries], paths_only=True
            )
            if pairing and pairing.rows_of and not pairing.by_key:
                local = beside.entries, pairing
                listing, rows = list_column(table, pairing.column, local, run.download_picture)
                listing.unseen = beside.unseen
                folder = imported_folder(run, listing.entries)
                return _import_listing(run, listing, title, catalogue, [(table, rows)], folder)
    for table in catalogue.tables:
        column = table.find(key) if key else url_column(table)
        if column is None:
            continue
        listing, rows = list_column(table, column, None, run.download_picture)
        if listing.entries and (key or not describes_local_images(run, catalogue, table)):
            return _import_listing(run, listing, title, catalogue, [(table, rows)])
    return describe_existing(run, catalogue)
