"""`borso export`."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

import typer

from app.cli.terminal import opened_archive
from borso.errors import InvalidInput

commands = typer.Typer()


@commands.command()
def export(
    file: Annotated[
        Path | None, typer.Argument(dir_okay=False, help="By default, standard output.")
    ] = None,
    form: Annotated[
        Literal["csv", "jsonl", "annotations", "iiif"] | None,
        typer.Option("--format", help="By default jsonl for a .jsonl file, and otherwise csv."),
    ] = None,
    keywords: Annotated[str, typer.Option("--keywords", "-q", help="Words in the metadata.")] = "",
    collection: Annotated[str | None, typer.Option(help="Only this collection.")] = None,
    tag: Annotated[list[str] | None, typer.Option(help="Only images with this tag.")] = None,
    filters: Annotated[list[str] | None, typer.Option("--filter", help="FIELD=VALUE.")] = None,
    ids: Annotated[
        list[int] | None, typer.Option("--id", min=0, max=2**53, help="Only these, in this order.")
    ] = None,
    url: Annotated[
        str | None, typer.Option(help="Where readers of the IIIF formats reach this Borso.")
    ] = None,
) -> None:
    """Write metadata, tags and suggestions. `borso import` reads csv and jsonl again."""
    from borso.archive.collections import find_collection
    from borso.archive.exports import export as start_export
    from borso.archive.scope import Scope, field_and_value

    fields = tuple(map(field_and_value, filters or ()))
    scope = Scope(collection=collection, tags=tuple(tag or ()), fields=fields, keywords=keywords)
    suffix = file.suffix.lower() if file else ""
    if suffix in (".xlsx", ".xls"):
        raise InvalidInput("Borso writes no Excel workbooks. Name a .csv file, which Excel opens.")
    if form is None and suffix == ".json":
        raise InvalidInput("Say with --format what the .json file is to hold.")
    form = form or ("jsonl" if suffix == ".jsonl" else "csv")
    with opened_archive() as archive:
        if collection is not None:
            with archive.database.read() as connection:
                find_collection(connection, collection)
        site = url or f"http://{archive.settings.host}:{archive.settings.port}"
        result = start_export(archive, scope, form, ids=ids or (), api=f"{site.rstrip('/')}/api/v1")
        if file:
            _write(file, result.chunks)
        else:
            sys.stdout.buffer.writelines(result.chunks)


def _write(file: Path, chunks: Iterable[bytes]) -> None:
    """An export that fails half-way must not cost the previous one."""
    draft = file.with_name(f".{file.name}.draft") if file.is_file() or not file.exists() else file
    try:
        with draft.open("wb") as target:
            target.writelines(chunks)
        draft.replace(file)
    except OSError as error:
        raise InvalidInput(f"{file} cannot be written: {error.strerror}.") from None
    finally:
        if draft != file:
            draft.unlink(missing_ok=True)
