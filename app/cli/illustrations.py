"""`borso illustrations`."""

import typer

from app.cli.terminal import opened_archive

commands = typer.Typer()


@commands.command()
def illustrations(collection: str) -> None:
    """Find the illustrations on a collection's pages, and make each an image of its own."""
    from app.cli.progress import run_job
    from borso.archive.illustrations import request_for_collection
    from borso.archive.keys import COMMAND_LINE

    with opened_archive() as archive:
        job = request_for_collection(archive, collection, author=COMMAND_LINE.name)
        counts = run_job(archive, job.id).result or {}
    print(f"Pages looked at: {counts['pages']:,}. New illustrations: {counts['added']:,}.")
    for key, label in (
        ("unchanged", "Pages unchanged since the last time"),
        ("withdrawn", "Earlier findings moved to the trash"),
        ("skipped", "Pages that could not be read"),
    ):
        if counts[key]:
            print(f"{label}: {counts[key]:,}.")
