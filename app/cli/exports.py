"""`borso exports`."""

import typer

commands = typer.Typer()
