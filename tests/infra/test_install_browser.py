import importlib
import os
from pathlib import Path

import pytest


@pytest.fixture
def installer(tmp_path, monkeypatch):
    """The script, on a machine whose only programs are in `tmp_path` and where Playwright's download fails."""
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "infra")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    monkeypatch.delenv("PRICEWIRE_BROWSER", raising=False)
    monkeypatch.setattr("pricewire.fetcher.browser.locate._UNIX_FOLDERS", [])
    monkeypatch.setattr("pricewire.fetcher.browser.locate._APPLICATION_FOLDERS", [])
    monkeypatch.setattr("platform.freedesktop_os_release", lambda: {"ID": "alpine"})
    monkeypatch.setattr("sys.argv", ["install_browser.py"])
    monkeypatch.setattr("sys.executable", str(script(tmp_path / "python", "exit 1")))
    package = script(tmp_path / "package", "exit 0")
    script(tmp_path / "apk", f'/bin/cp "{package}" "{tmp_path}/$2"')
    return importlib.import_module("install_browser")


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def test_root_gets_the_package_when_the_download_fails(installer, tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    assert installer.main() == 0
    assert (tmp_path / "chromium").exists()
    assert "Running apk add chromium" in capfd.readouterr().err


def test_a_user_who_may_not_install_gets_the_command(installer, tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    assert installer.main() == 1
    assert not (tmp_path / "chromium").exists()
    assert capfd.readouterr().err.endswith("  sudo apk add chromium\n")
