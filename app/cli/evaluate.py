"""`borso evaluate`."""

import typer

commands = typer.Typer()
