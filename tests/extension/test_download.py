import io
import json
import re
import zipfile

import pytest

from pricewire.server.extension_zip import EXTENSION_FOLDER, extension_zip


@pytest.mark.parametrize("browser", ["chrome", "firefox"])
def test_the_zip_holds_the_whole_extension_which_asks_for_no_site(browser):
    archive = zipfile.ZipFile(io.BytesIO(extension_zip(browser)))
    files = [path for path in EXTENSION_FOLDER.rglob("*") if path.is_file()]
    assert set(archive.namelist()) == {path.relative_to(EXTENSION_FOLDER).as_posix() for path in files}
    manifest = json.loads(archive.read("manifest.json"))
    assert manifest["incognito"] == "not_allowed"
    assert manifest["permissions"] == ["activeTab", "alarms", "notifications", "scripting", "storage"]
    assert not {"host_permissions", "content_scripts", "externally_connectable", "web_accessible_resources"} & set(
        manifest
    )
    assert ("scripts" if browser == "firefox" else "service_worker") in manifest["background"]


def test_no_script_makes_markup_of_text_and_only_one_uses_the_network():
    def using(pattern):
        return {path.name for path in EXTENSION_FOLDER.rglob("*.js") if re.search(pattern, path.read_text("utf-8"))}

    assert using(r"innerHTML|insertAdjacentHTML|outerHTML\s*=|document\.write|document\.cookie") == set()
    assert using(r"\bfetch\(|XMLHttpRequest|sendBeacon|WebSocket") == {"api.js"}
