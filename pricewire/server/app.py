"""The HTTP application."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from starlette.middleware.cors import CORSMiddleware

from pricewire import dashboard
from pricewire.runtime.home import admin_key
from pricewire.server.access import KeyAuthenticator
from pricewire.server.middleware import RequestGuard
from pricewire.server.node import Node
from pricewire.server.problems import MEDIA_TYPE, Problem, answer_with_problems
from pricewire.server.routes import ROUTERS


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Add the security scheme and the error answers, which no single route declares."""
        if self.openapi_schema is None:
            document = super().openapi()
            document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
            schemas = document["components"]["schemas"]
            schemas["Problem"] = Problem.model_json_schema()
            for unused in ("HTTPValidationError", "ValidationError"):
                schemas.pop(unused, None)
            content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
            for path, operations in document["paths"].items():
                for operation in operations.values():
                    operation["responses"].pop("422", None)
                    operation["responses"]["default"] = {"description": "A problem document", "content": content}
                    operation["security"] = [{"key": []}] if path.startswith("/v1/") else []
        return super().openapi()


def create_app(node: Node) -> FastAPI:
    app = _Api(
        title="Pricewire",
        summary="Fresh prices, on demand.",
        version=version("pricewire"),
        docs_url=None,  # the dashboard serves a reference that needs no CDN
        redoc_url=None,
    )
    app.state.node = node
    app.state.authenticator = KeyAuthenticator(node.database, admin_key(node.settings))
    for router in ROUTERS:
        app.include_router(router)
    dashboard.install(app)
    answer_with_problems(app)
    app.add_middleware(RequestGuard, authenticator=app.state.authenticator)
    app.add_middleware(
        CORSMiddleware,
        allow_origin_regex=r"(chrome|moz)-extension://[\w-]+",
        allow_methods=["*"],
        allow_headers=["*"],
        expose_headers=["Retry-After"],
    )
    return app
