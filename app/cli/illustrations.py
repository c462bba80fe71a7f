"""`borso illustrations`."""

import typer

commands = typer.Typer()
