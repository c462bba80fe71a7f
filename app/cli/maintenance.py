"""`borso backup`, `borso restore` and `borso check`."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.terminal import opened_archive, print_json, printable
from borso.errors import BorsoError
from borso.progress import Progress

if TYPE_CHECKING:
    from borso.archive.archive import Archive

commands = typer.Typer()

_SHOWN_OF_A_KIND = 20


@contextmanager
def _progress() -> Iterator[Progress]:
    """One bar. Meanwhile SIGTERM unwinds as Ctrl-C does, so that nothing is left half-made."""
    from app.cli.bars import one_bar

    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with one_bar() as progress:
            yield progress
    finally:
        signal.signal(signal.SIGTERM, before)


def _archive_as_it_is() -> "Archive":
    from borso.archive.archive import Archive
    from borso.archive.settings import read_settings

    return Archive(read_settings())


@commands.command()
def backup(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    previous: Annotated[
        Path | None, typer.Option(help="An earlier backup on that disk, to share originals with.")
    ] = None,
) -> None:
    """Copy the catalogue, the uploads and the previews to FOLDER. Borso may be running."""
    from borso.archive.backup import back_up

    with _archive_as_it_is() as archive, _progress() as progress:
        made = back_up(archive, folder, progress, previous)
    print(f"Backed up {made.manifest.images:,} images to {folder}.")
    if count := made.manifest.imported_files:
        print(f"{count:,} originals stay in imported folders. Back those folders up too.")
    if made.faults:
        raise BorsoError(
            f"The backup is usable, but {len(made.faults):,} originals were already missing or "
            "damaged. Keep your earlier backups, and run `borso check`."
        )


@commands.command()
def restore(folder: Annotated[Path, typer.Argument(help="Made by `borso backup`.")]) -> None:
    """Fill an empty archive, on SQLite or PostgreSQL, from the backup in FOLDER."""
    from borso.archive import restore

    with _archive_as_it_is() as archive, _progress() as progress:
        manifest = restore.restore(archive, folder, progress)
    print(f"Restored {manifest.images:,} images, as of {manifest.made_at:%Y-%m-%d %H:%M} UTC.")


@commands.command()
def check(
    quick: Annotated[bool, typer.Option("--quick", help="Look for files; read none.")] = False,
    mend: Annotated[bool, typer.Option(help="Mend what can be mended.")] = True,
    backup: Annotated[Path | None, typer.Option(help="Take lost originals from here.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="List every finding.")] = False,
) -> None:
    """Find missing and damaged files, orphans, stuck images and damaged indexes, and mend them.

    Borso may be running. The exit status is 1 if a fault remains.
    """
    from collections import Counter

    from borso.archive.check import Inspection, check
    from borso.archive.status import archive_status

    with opened_archive() as archive, _progress() as progress:
        findings = list(check(Inspection(archive, progress, quick, backup), mend=mend))
        status = archive_status(archive)
    remaining = sum(not (finding.mended or finding.harmless) for finding in findings)
    if as_json:
        print_json({"findings": findings, "remaining": remaining})
    else:
        seen = Counter[tuple[str, bool]]()
        for finding in findings:
            seen[finding.kind, finding.mended] += 1
            if seen[finding.kind, finding.mended] <= _SHOWN_OF_A_KIND:
                print(printable(f"{finding.kind.capitalize()}: {finding.subject}. {finding.note}"))
        if max(seen.values(), default=0) > _SHOWN_OF_A_KIND:
            print("There are more of these; --json lists all.")
        mended = sum(finding.mended for finding in findings)
        outcome = f"{len(findings):,} found, {mended:,} mended" if findings else "nothing is wrong"
        print(f"Checked {sum(vars(status.images).values()):,} images: {outcome}.")
        if status.pending_encodings:
            print(f"{status.pending_encodings:,} encodings are waiting for the indexer.")
    sys.exit(1 if remaining else 0)
