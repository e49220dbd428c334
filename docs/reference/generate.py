"""Writes the reference pages beside this file from the code itself. `make docs` runs it; a test keeps them current."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import typer
from fastapi import FastAPI

from pricewire.cli.app import app
from pricewire.core.settings import Settings
from pricewire.server.routes import ROUTERS

FOLDER = Path(__file__).parent
MARK = "<!-- `make docs` writes what follows. -->"


def table(header: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    def line(cells: Iterable[object]) -> str:
        return "| " + " | ".join(" ".join(str(cell).split()).replace("|", "\\|") for cell in cells) + " |"

    names = list(header)
    return "\n".join([line(names), "|" + "---|" * len(names), *map(line, rows)])


def settings() -> str:
    def default(field: Any) -> str:
        if field.default_factory or field.default in (None, (), ""):
            return ""
        return f"`{field.default:.12g}`" if isinstance(field.default, int | float) else f"`{field.default}`"

    sections = []
    for section in reversed(Settings.__bases__[1:]):
        fields = section.model_fields.items()
        rows = ((f"`PRICEWIRE_{name.upper()}`", default(field), field.description) for name, field in fields)
        title = section.__name__.removesuffix("Settings")
        sections.append(f"## {title}\n\n{table(('variable', 'default', 'meaning'), rows)}")
    return "\n\n".join(sections)


def commands(group: Any, prefix: str = "") -> Iterator[tuple[str, str, str]]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix}{name} ")
            continue
        options = [parameter for parameter in command.params if parameter.param_type_name == "option"]
        arguments = [
            parameter.metavar or (parameter.name.upper() if parameter.required else f"[{parameter.name.upper()}]")
            for parameter in command.params
            if parameter not in options
        ]
        flags = " ".join(f"`{'/'.join([*option.opts, *option.secondary_opts])}`" for option in options)
        yield f"`{' '.join([prefix + name, *arguments])}`", command.help.partition("\n\n")[0], flags


def cli() -> str:
    return table(("command", "does", "options"), commands(typer.main.get_command(app)))


def api() -> str:
    routes = FastAPI()
    for router in ROUTERS:
        routes.include_router(router)
    sections: dict[str, list[tuple[str, str, str]]] = {}
    for path, operations in routes.openapi()["paths"].items():
        for method, operation in operations.items():
            query = (f"`{it['name']}`" for it in operation.get("parameters", ()) if it["in"] == "query")
            does = operation.get("description", f"{operation['summary'].capitalize()}.").partition("\n\n")[0]
            sections.setdefault(operation["tags"][0], []).append((f"`{method.upper()} {path}`", " ".join(query), does))
    return "\n\n".join(
        f"### {tag.capitalize()}\n\n{table(('route', 'query', 'does'), rows)}" for tag, rows in sections.items()
    )


def pages() -> Iterator[tuple[Path, str]]:
    for write in (api, cli, settings):
        path = FOLDER / f"{write.__name__}.md"
        yield path, f"{path.read_text('utf-8').partition(MARK)[0]}{MARK}\n\n{write()}\n"


if __name__ == "__main__":
    for page, text in list(pages()):
        page.write_text(text, "utf-8")
