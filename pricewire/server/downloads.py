"""Tables as files to save."""

import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from fastapi import Response
from fastapi.responses import FileResponse
from sqlalchemy import Connection
from starlette.background import BackgroundTask

from pricewire.server.node import Node
from pricewire.transfer.writers import Format, write_table

_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


async def table_download(
    node: Node, name: str, form: Format, table: Callable[[Connection], tuple[Sequence[str], Iterable[Any]]]
) -> Response:
    """A table of any length. It is written to disk first, so that memory does not grow with it."""
    folder = tempfile.TemporaryDirectory()
    path = Path(folder.name, f"{name}.{form}")
    await node.database.read(lambda connection: write_table(*table(connection), form, path))
    return FileResponse(path, filename=path.name, headers=_HEADERS, background=BackgroundTask(folder.cleanup))
