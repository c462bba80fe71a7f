"""`borso import`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from app.cli.terminal import opened_archive, print_json, printable

if TYPE_CHECKING:
    from borso.archive.jobs import Note

commands = typer.Typer()

_NOTES_SHOWN = 20  # of each kind


def _option(name: str, explanation: str, metavar: str | None = None) -> Any:
    return typer.Option(name, help=explanation, metavar=metavar, show_default=False)


def _column(name: str, explanation: str) -> Any:
    return _option(name, explanation, "COLUMN")


@commands.command("import")
def import_(
    context: typer.Context,
    source: Annotated[
        str, typer.Argument(help="A folder, ZIP, spreadsheet, IIIF document or export; or its URL.")
    ],
    metadata: Annotated[
        list[str] | None,
        _option("--metadata", "A spreadsheet about the images. Repeatable.", "CSV"),
    ] = None,
    collection: Annotated[
        str | None, _option("--collection", "By default, named after the source.", "NAME")
    ] = None,
    tag_columns: Annotated[
        list[str] | None, _column("--tag-column", "Its values become tags. Repeatable.")
    ] = None,
    tags_from_folders: Annotated[
        bool, _option("--tags-from-folders", "Tag images with their folders' names.")
    ] = False,
    public_column: Annotated[
        str | None, _column("--public-column", "Its yes or no opens an image to visitors.")
    ] = None,
    key_column: Annotated[
        str | None, _column("--key-column", "Holds each row's path, URL or identifier.")
    ] = None,
    pattern: Annotated[
        str | None, _option("--pattern", "Where a file's name has the identifier: '{key}_*.tif'.")
    ] = None,
    record_column: Annotated[
        str | None, _column("--record-column", "Rows that agree here are views of one record.")
    ] = None,
    join_column: Annotated[
        str | None, _column("--join-column", "Joins two tables: NAME, or NAME=OTHER_NAME.")
    ] = None,
    encoding: Annotated[
        str | None, _option("--encoding", "Of a CSV that is not UTF-8 or Windows-1252.")
    ] = None,
    illustrations: Annotated[
        bool, _option("--illustrations", "Find the illustrations on each page.")
    ] = False,
    dry_run: Annotated[bool, _option("--dry-run", "Report, and change nothing.")] = False,
    prune: Annotated[bool, _option("--prune", "Trash what the source no longer has.")] = False,
    recheck: Annotated[bool, _option("--recheck", "Read even files that look unchanged.")] = False,
    as_json: Annotated[bool, _option("--json", "Print the whole report as JSON.")] = False,
) -> None:
    """Import images and their catalogue. Run it again to take in what has changed."""
    from app.cli.progress import run_job
    from borso.archive.imports import ImportRequest, report_of, start_import
    from borso.archive.keys import COMMAND_LINE

    stated = {name: value for name, value in context.params.items() if value and name != "as_json"}
    with opened_archive() as archive:
        request = ImportRequest.model_validate(stated | {"source": source})
        job = run_job(archive, start_import(archive, request, author=COMMAND_LINE.name).id)
        result = job.result or {}
        for following in result.get("following_jobs", []):
            result["illustrations"] = (run_job(archive, following).result or {})["added"]
        notes = report_of(archive, job)
    if as_json:
        print_json({"job": job.id, **result, "report": notes})
    else:
        _print_report(result, notes)
    taken = ("added", "replaced", "updated", "moved", "restored", "unchanged")
    if result["skipped"] and not any(result[name] for name in taken):
        raise typer.Exit(1)


def _print_report(result: dict[str, Any], notes: "list[Note]") -> None:
    for kind in dict.fromkeys(note.kind for note in notes):
        alike = [note for note in notes if note.kind == kind]
        for note in alike[:_NOTES_SHOWN]:
            print(printable(f"{kind.capitalize()}: {note.subject}: {note.reason}"))
        if alike[_NOTES_SHOWN:]:
            print(f"... and {len(alike) - _NOTES_SHOWN:,} more of these; --json lists them all.")
    for column in result["paired_by"]:
        print(printable(f"Rows were paired with images by {column}."))
    counts = {name: count for name, count in result.items() if type(count) is int and count}
    counts["failed"] = sum(note.kind == "failed" for note in notes)
    summary = ", ".join(f"{n:,} {name.replace('_', ' ')}" for name, n in counts.items() if n)
    trial = " This was a dry run: nothing has changed." if result["dry_run"] else ""
    print(printable(f"{result['collection'] or 'Archive'}: {summary or 'no images'}.{trial}"))
