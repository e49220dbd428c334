"""crawl."""

import typer

commands = typer.Typer()
