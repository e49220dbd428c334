import os
import platform
import sys

import pytest

from pricewire.fetcher.browser import locate
from pricewire.fetcher.browser.locate import find_chromium, install_hint


@pytest.fixture(autouse=True)
def program(tmp_path, monkeypatch):
    """Makes the machine look bare, and gives a function that puts a program on it."""
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path / "playwright"))
    monkeypatch.setenv("PROGRAMFILES", str(tmp_path / "Program Files"))
    monkeypatch.setattr(locate, "_UNIX_FOLDERS", [str(tmp_path / "usr")])
    monkeypatch.setattr(locate, "_APPLICATION_FOLDERS", [tmp_path / "Applications"])
    monkeypatch.setattr(platform, "freedesktop_os_release", lambda: {"ID": "debian"})

    def make(name, mode=0o755):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode)
        return path

    return make


@pytest.mark.parametrize(
    "place",
    [
        "bin/google-chrome",
        "usr/chromium",
        "Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
        "Program Files/Microsoft/Edge/Application/msedge.exe",
        "playwright/chromium-1200/chrome-linux64/chrome",
        "playwright/chromium-1200/chrome-mac-arm64/Google Chrome for Testing.app/Contents/MacOS/Chrome",
        "playwright/chromium_headless_shell-1200/chrome-headless-shell-win64/chrome-headless-shell.exe",
    ],
)
def test_a_browser_is_found_in_a_usual_place(program, place):
    assert find_chromium() is None
    assert program(place) == find_chromium()


def test_the_newest_headless_shell_is_preferred_unless_a_full_browser_is_needed(program):
    full = program("bin/chromium")
    program("playwright/chromium_headless_shell-999/chrome-linux/headless_shell")
    assert program("playwright/chromium_headless_shell-1200/chrome-linux/headless_shell") == find_chromium()
    assert find_chromium(full=True) == full


def test_the_setting_wins(program):
    program("bin/chromium-headless-shell")
    configured = program("my/browser")
    assert find_chromium(configured) == configured


def test_a_wrong_setting_is_named(program, tmp_path):
    with pytest.raises(ValueError, match=r"PRICEWIRE_BROWSER.*nothing does not exist"):
        find_chromium(tmp_path / "nothing")
    for path in (program("notes.txt", 0o644), tmp_path):
        with pytest.raises(ValueError, match="not an executable file"):
            find_chromium(path)


def test_the_hint_fits_the_machine(program, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    monkeypatch.setattr(sys, "platform", "linux")
    assert "-m playwright install" in install_hint()
    program("bin/apt-get")
    assert install_hint() == "sudo apt-get install --yes --no-install-recommends chromium-headless-shell"
    assert install_hint(full=True).endswith(" chromium")
    monkeypatch.setattr(platform, "freedesktop_os_release", lambda: {"ID": "linuxmint", "ID_LIKE": "ubuntu debian"})
    assert "-m playwright install" in install_hint()
