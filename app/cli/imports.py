"""`borso imports`."""

import typer

commands = typer.Typer()
