"""`borso maintenance`."""

import typer

commands = typer.Typer()
