"""Importing a file, and exporting what is one's own."""

import asyncio
import tempfile
from collections import Counter
from pathlib import Path
from typing import Literal

from fastapi import Request, Response, UploadFile

from pricewire.core.errors import BadInput, PricewireError
from pricewire.core.textfile import BadFile
from pricewire.dashboard.rendering import download, page
from pricewire.dashboard.routing import page_router
from pricewire.dashboard.sessions import Me
from pricewire.server.access import NodeDep
from pricewire.server.catalogue import import_items
from pricewire.server.downloads import table_download
from pricewire.server.routes.people import export_me
from pricewire.server.routes.transfer import import_rows, import_warnings
from pricewire.transfer.batches import batches_of, item_batches
from pricewire.transfer.exports import HISTORY_COLUMNS, OFFER_COLUMNS, history_rows, offer_rows
from pricewire.transfer.rows import WatchList
from pricewire.transfer.watchlist import read_watch_list
from pricewire.transfer.writers import Format

router = page_router()
_MAX_LINES_SHOWN = 200


@router.post("/import")
async def import_file(request: Request, node: NodeDep, me: Me, file: UploadFile) -> Response:
    found = await asyncio.to_thread(_read_upload, file)
    counts: Counter[str] = Counter()
    for items in item_batches(found.items):
        counts.update((await import_items(node, me, items)).model_dump())
    for rows in batches_of(found.rows):
        try:
            imported = await import_rows(node, me, rows, warn=False)
        except PricewireError as error:
            found.notes.append(f"the import stopped at line {rows[0].line}: {error}")
            break
        counts.update(imported.model_dump(exclude={"problems", "warnings"}))
        found.problems += imported.problems
    found.notes += await import_warnings(node, me, found.shops)
    lines = [*found.notes, *map(str, found.problems)]
    return page(
        request, "imported.html", counts=counts, lines=lines[:_MAX_LINES_SHOWN], more=len(lines) - _MAX_LINES_SHOWN
    )


@router.get("/export/everything.json")
async def export_everything(node: NodeDep, me: Me) -> Response:
    return download(bytes((await export_me(node, me)).body), "pricewire.json", "application/json")


@router.get("/export/{what}.{form}")
async def export_table(node: NodeDep, me: Me, what: Literal["offers", "history"], form: Format) -> Response:
    columns, rows_of = (OFFER_COLUMNS, offer_rows) if what == "offers" else (HISTORY_COLUMNS, history_rows)
    return await table_download(node, f"pricewire-{what}", form, lambda on: (columns, rows_of(on, None, me.person)))


def _read_upload(file: UploadFile) -> WatchList:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "upload")
        path.write_bytes(file.file.read())
        try:
            return read_watch_list(path)
        except BadFile as error:
            raise BadInput(str(error).replace(str(path), file.filename or "the file")) from None
