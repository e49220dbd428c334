"""cluster."""

import typer

commands = typer.Typer()
