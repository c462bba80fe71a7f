"""`borso keys`."""

from typing import Annotated, Literal

import typer

from app.cli.terminal import opened_archive, print_table

commands = typer.Typer(help="Create, list and revoke keys.", no_args_is_help=True)


@commands.command()
def create(
    name: Annotated[str, typer.Argument(help="Shown as the author of this key's tags.")],
    role: Annotated[
        Literal["viewer", "curator", "admin"],
        typer.Option(help="Viewers read, curators also change, admins also manage."),
    ] = "curator",
) -> None:
    """Print a new key. Only its hash is kept, so it cannot be shown again."""
    from borso.archive.keys import create_key

    with opened_archive() as archive:
        print(create_key(archive, name, role).key)


@commands.command("list")
def list_() -> None:
    """Show each key's name and role."""
    from borso.archive.keys import list_keys

    with opened_archive() as archive:
        rows = [(key.name, key.role, f"{key.created_at:%Y-%m-%d}") for key in list_keys(archive)]
    print_table(("Name", "Role", "Created"), rows)


@commands.command()
def revoke(name: str) -> None:
    """Make a key, and every sign-in made with it, stop working."""
    from borso.archive.keys import revoke_key

    with opened_archive() as archive:
        revoke_key(archive, name)
    print("Revoked.")
