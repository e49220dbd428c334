"""operate."""

import typer

commands = typer.Typer()
