"""comparison."""

import typer

commands = typer.Typer()
