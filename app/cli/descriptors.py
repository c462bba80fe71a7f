"""`borso descriptors`."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.terminal import opened_archive, print_json, print_table

commands = typer.Typer(help="List, add and remove descriptors.", no_args_is_help=True)


@commands.command("list")
def list_(as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False) -> None:
    """Show what each descriptor gives and costs, and how far it is filled in."""
    from borso.archive.descriptors import list_descriptors

    with opened_archive() as archive:
        found = list_descriptors(archive)
    if as_json:
        print_json(found)
        return
    rows = []
    for each in found:
        state = "default" if each.default else "complete" if each.complete else "filling in"
        encoded = f"{each.ready:,} of {each.ready + each.pending + each.failed:,}"
        progress = (state, encoded) if each.added else ("not added", "")
        rows.append((each.name, *progress, each.gives, each.costs))
    print_table(("Name", "State", "Encoded", "Gives", "Costs"), rows)


@commands.command()
def add(
    name: str,
    weights: Annotated[
        Path | None,
        typer.Option(
            exists=True,
            file_okay=False,
            resolve_path=True,
            help="A folder with the model's files, in place of a download.",
        ),
    ] = None,
) -> None:
    """Add a descriptor and encode every image with it."""
    from app.cli.progress import run_job
    from borso.archive.descriptors import list_descriptors, request_descriptor
    from borso.archive.keys import COMMAND_LINE

    with opened_archive() as archive:
        folder = str(weights) if weights else None
        job = request_descriptor(archive, name, author=COMMAND_LINE.name, weights=folder)
        run_job(archive, job.id)
        added = next(each for each in list_descriptors(archive) if each.name == name)
    print(f"{name}: {added.ready:,} encoded, {added.failed:,} failed.")
    if added.default:
        print("It now serves searches and suggestions that name no descriptor.")


@commands.command()
def remove(name: str) -> None:
    """Remove a descriptor's vectors and models. Images and tags stay."""
    from borso.archive.descriptors import remove_descriptor

    with opened_archive() as archive:
        remove_descriptor(archive, name)
    print(f"Removed {name}.")
