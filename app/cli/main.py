"""The `borso` command. Commands import what they need when they run, so that help is quick."""

import atexit
import gc
import os
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from app.cli import (
    descriptors,
    evaluate,
    exports,
    illustrations,
    imports,
    keys,
    maintenance,
    search,
    serve,
    train,
    trash,
)
from borso.errors import BorsoError, InvalidInput

cli = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for subject in (serve, imports, search, illustrations, train, exports, evaluate, maintenance):
    cli.add_typer(subject.commands)
cli.add_typer(descriptors.commands, name="descriptors")
cli.add_typer(keys.commands, name="keys")
cli.add_typer(trash.commands, name="trash")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(version("borso"))
        raise typer.Exit


@cli.callback()
def _options(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Image search and concept tagging for museums, libraries and archives.

    The archive lives in the folder BORSO_DATA, by default ./borso-data.
    """


def main(arguments: list[str] | None = None) -> None:
    # Idle threads of numerical libraries would spin, in the way of the processes that have work.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    # Searching the libraries' objects for cycles, at start and at exit, took a fifth of a command.
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
    try:
        cli(arguments, prog_name="borso")
    except BorsoError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InvalidInput) else 1)
    except OSError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)


if __name__ == "__main__":
    main()
