"""Makes sure that this machine has a Chromium. Run it with the Python that Pricewire is installed in."""

import argparse
import os
import sys
from pathlib import Path

from local.packages import install, say, succeeds

from pricewire.fetcher.browser.locate import find_chromium, install_hint, package_command

_DOWNLOAD_SECONDS = 240


def ensure_chromium(*, full: bool) -> bool:
    """Try each way in turn until a Chromium starts: one that is here, Playwright's download, the system's package."""
    if _starts(find_chromium(full=full)):
        return True
    say("No Chromium was found. Trying Playwright's download.")
    download = [sys.executable, "-m", "playwright", "install", "--no-shell" if full else "--only-shell", "chromium"]
    if succeeds(download, seconds=_DOWNLOAD_SECONDS) and _starts(find_chromium(full=full)):
        return True
    command = package_command(full=full)
    return command is not None and install(command) and _starts(find_chromium(full=full))


def _starts(browser: Path | None) -> bool:
    # Playwright's download brings none of the system libraries that it needs on Linux.
    return browser is not None and (sys.platform != "linux" or succeeds([str(browser), "--version"], seconds=60))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="make sure of a full Chromium too, which loads extensions")
    needs = [False, True] if parser.parse_args().full else [False]
    if configured := os.environ.get("PRICEWIRE_BROWSER"):
        try:
            find_chromium(Path(configured))
        except ValueError as error:
            say(str(error))
            return 2
        needs.remove(False)
    for full in needs:
        if not ensure_chromium(full=full):
            say(f"Chromium could not be installed. Type this, then try again:\n  {install_hint(full=full)}")
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
