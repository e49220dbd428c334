"""The browser extension as a download. Its folder holds Chrome's manifest, and Firefox's is derived from that."""

import io
import json
import zipfile
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pricewire.scheduler import api

# It stands beside the services' folders, in a checkout and in a wheel. It cannot be imported, since Chrome loads no
# folder that holds an `__init__.py`.
EXTENSION_FOLDER = Path(api.__file__).parents[1] / "extension"
_MANIFEST = "manifest.json"
_SHIPPED = (".json", ".js", ".html", ".css", ".svg", ".png")
_GECKO = {
    "id": "pricewire@pricewire.invalid",
    "strict_min_version": "140.0",
    "data_collection_permissions": {"required": ["browsingActivity", "searchTerms", "websiteContent"]},
}


@cache
def extension_zip(browser: Literal["chrome", "firefox"]) -> bytes:
    """The same bytes for the same release. Edge takes Chrome's."""
    shipped = (path for path in EXTENSION_FOLDER.rglob("*") if path.suffix in _SHIPPED)
    contents = {path.relative_to(EXTENSION_FOLDER).as_posix(): path.read_bytes() for path in shipped}
    if browser == "firefox":
        contents[_MANIFEST] = json.dumps(_for_firefox(json.loads(contents[_MANIFEST])), indent=2).encode()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in sorted(contents):
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, contents[name], zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _for_firefox(manifest: dict[str, Any]) -> dict[str, Any]:
    """Firefox runs the same module as an event page, since it has no service workers for extensions."""
    return {name: value for name, value in manifest.items() if name != "minimum_chrome_version"} | {
        "background": {"scripts": [manifest["background"]["service_worker"]], "type": "module"},
        "browser_specific_settings": {"gecko": _GECKO, "gecko_android": {"strict_min_version": "142.0"}},
    }
