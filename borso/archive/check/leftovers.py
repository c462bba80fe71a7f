"""Files that nothing needs: what a crash leaves in the file store and in the scratch folder."""

import re
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from borso.archive.archive import Archive
from borso.archive.check.faults import Fault, Inspection
from borso.archive.paging import batched
from borso.catalog.columns import among
from borso.catalog.store import original_key
from borso.catalog.tables import files, jobs
from borso.errors import Conflict

SET_ASIDE = "orphans"

_STALE_SECONDS = 24 * 3600
_NAMED_BY_HASH = re.compile(r"\w+/[0-9a-f]{2}/([0-9a-f]{64})(-[\d-]+\.jpg)?")
_FEW = 20


def set_aside_key(sha256: str) -> str:
    return f"{SET_ASIDE}/{sha256}"


def leftovers(inspection: Inspection) -> Iterator[Fault]:
    archive = inspection.archive
    inspection.progress("Looking for orphans", 0, 0)
    with archive.database.read() as connection:
        importing = _is_importing(connection)
        catalogued = connection.execute(sa.select(sa.func.count(files.c.id))).scalar_one()
    if importing:  # it stores files well before it enters them, and works in the scratch folder
        return
    orphans, drafts = _unknown(archive, "originals")
    if len(orphans) > max(catalogued, _FEW) or (orphans and not catalogued):
        yield Fault(
            "orphans",
            f"The catalogue knows none of {len(orphans):,} originals in the file store",
            "Is BORSO_DATABASE_URL right? Nothing was moved.",
        )
        return
    previews, preview_drafts = _unknown(archive, "previews")
    for key, sha256 in orphans.items():
        mend = partial(_set_aside, archive, sha256)
        yield Fault("orphan", key, f"Moved to {SET_ASIDE}/.", mend, harmless=True)
    for key in previews:
        yield Fault("orphan", key, "Deleted.", partial(archive.store.delete, key), harmless=True)
    for path in filter(_is_stale, [*drafts, *preview_drafts, *archive.scratch.iterdir()]):
        name = str(path.relative_to(archive.folder))
        yield Fault("stale scratch file", name, "Deleted.", partial(_remove, path), harmless=True)


def _is_importing(connection: sa.Connection) -> bool:
    running = sa.exists().where(jobs.c.kind == "import", jobs.c.state == "running")
    return bool(connection.scalar(running.select()))


def _unknown(archive: Archive, folder: str) -> tuple[dict[str, str], list[Path]]:
    """The keys, with their hashes, of files that the catalogue lacks; and unfinished writes."""
    orphans: dict[str, str] = {}
    drafts: list[Path] = []
    for keys in batched(archive.store.keys(folder), 2000):
        hashes = {key: match[1] for key in keys if (match := _NAMED_BY_HASH.fullmatch(key))}
        with archive.database.read() as connection:
            query = sa.select(files.c.sha256).where(among(files.c.sha256, hashes.values()))
            known = set(connection.scalars(query))
        orphans |= {key: sha256 for key, sha256 in hashes.items() if sha256 not in known}
        drafts += filter(None, (archive.store.path(k) for k in keys if k.endswith(".draft")))
    return orphans, drafts


def _set_aside(archive: Archive, sha256: str) -> None:
    """Never deleted: after a restore, it may be the last copy of a later upload.

    An upload in progress looks for its file again under the write lock, and so is safe.
    """
    key = original_key(sha256)
    with suppress(FileNotFoundError), archive.store.local(key) as path:
        archive.store.put(set_aside_key(sha256), path)
    with archive.database.write() as connection:
        if _is_importing(connection):
            raise Conflict("An import has begun, and may need it.")
        is_entered = connection.scalar(sa.exists().where(files.c.sha256 == sha256).select())
        archive.store.delete(set_aside_key(sha256) if is_entered else key)


def _is_stale(path: Path) -> bool:
    with suppress(FileNotFoundError):
        changed_at = max(each.lstat().st_mtime for each in (path, *path.rglob("*")))
        return changed_at < time.time() - _STALE_SECONDS
    return False


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
