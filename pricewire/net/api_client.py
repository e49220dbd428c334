"""Calling a Pricewire server, with the standard library alone so that commands start fast."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from pricewire.core.errors import BadInput, NotFound, Overloaded, PricewireError, SettingsError, Unavailable

if TYPE_CHECKING:
    from http.client import HTTPResponse
    from urllib.error import HTTPError

_ERRORS = {401: SettingsError, 403: SettingsError, 404: NotFound, 413: BadInput, 422: BadInput}


@dataclass(frozen=True)
class ApiClient:
    address: str
    key: str = field(repr=False)

    def call(self, method: str, path: str, body: object = None, *, timeout: float = 300, **query: object) -> Any:
        """The answer's JSON. A problem is raised as the error that it stands for."""
        with self.open(method, path, body, timeout=timeout, **query) as answer:
            return json.loads(answer.read() or "null")

    def get(self, path: str, **query: Any) -> Any:
        return self.call("GET", path, **query)

    def download(self, path: str, **query: Any) -> bytes:
        with self.open("GET", path, timeout=600, **query) as answer:
            return answer.read()

    @contextmanager
    def open(
        self, method: str, path: str, body: object = None, *, timeout: float, **query: object
    ) -> Iterator["HTTPResponse"]:
        import urllib.request  # late, for the sake of `--help`
        from http.client import HTTPException
        from urllib.error import HTTPError

        given = urlencode({name: value for name, value in query.items() if value is not None}, doseq=True)
        data = None if body is None else json.dumps(body, default=str).encode()
        try:
            request = urllib.request.Request(f"{self.address}{path}?{given}", data, method=method)
            request.add_header("Content-Type", "application/json")
            request.add_unredirected_header("Authorization", f"Bearer {self.key}")
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=timeout) as answer:
                yield answer
        except HTTPError as error:
            with error:
                raise _error_for(error) from None
        except (OSError, HTTPException, ValueError) as error:
            cause = getattr(error, "reason", error)
            raise Unavailable(f"no server answers at {self.address} ({cause}); start one: pricewire serve") from None


def _error_for(answer: "HTTPError") -> PricewireError:
    try:
        detail = str(json.load(answer)["detail"])
    except (ValueError, KeyError, TypeError):
        detail = f"the server answered {answer.code} {answer.reason}"
    if answer.code == 429:
        retry_after = answer.headers.get("Retry-After", "")
        return Overloaded(detail, float(retry_after) if retry_after.isdecimal() else 1)
    return Unavailable(detail) if answer.code in (502, 503, 504) else _ERRORS.get(answer.code, PricewireError)(detail)
