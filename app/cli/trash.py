"""`borso trash`."""

from typing import Annotated

import typer

from app.cli.terminal import opened_archive, print_table

commands = typer.Typer(help="List, restore and purge deleted images.", no_args_is_help=True)


@commands.command("list")
def list_() -> None:
    """Show the deleted images."""
    from borso.archive.images import each_image
    from borso.archive.scope import Scope

    with opened_archive() as archive:
        deleted = each_image(archive, Scope(deleted=True))
        rows = ((i.id, i.collection, i.name, f"{i.deleted_at:%Y-%m-%d}") for i in deleted)
        print_table(("Id", "Collection", "Name", "Deleted"), rows)


@commands.command()
def restore(image_ids: Annotated[list[int], typer.Argument(metavar="ID...")]) -> None:
    """Bring images back, with their tags and regions."""
    from borso.archive.trash import restore_image

    with opened_archive() as archive:
        for image_id in image_ids:
            restore_image(archive, image_id)
    print(f"Restored: {len(image_ids):,}.")


@commands.command()
def purge(yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False) -> None:
    """Remove every deleted image for good, with its tags and its uploaded file."""
    from borso.archive import trash

    if not yes:
        typer.confirm("Remove every deleted image and its tags for good?", abort=True)
    with opened_archive() as archive:
        print(f"Purged: {trash.purge(archive):,}.")
