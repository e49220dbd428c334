"""alerts."""

import typer

commands = typer.Typer()
