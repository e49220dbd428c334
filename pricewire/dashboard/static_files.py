"""The pages' styles and scripts."""

import mimetypes
from pathlib import Path

from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope


class StaticAssets(StaticFiles):
    def __init__(self) -> None:
        # Windows takes types from its registry, where scripts are often plain text, which no browser will run.
        mimetypes.add_type("text/javascript", ".js")
        super().__init__(directory=Path(__file__).with_name("static"))

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        # Revalidated at each use, so that an upgrade never meets an old script.
        response.headers.update({"Cache-Control": "no-cache", "X-Content-Type-Options": "nosniff"})
        return response
