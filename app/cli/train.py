"""`borso train`."""

import typer

commands = typer.Typer()
