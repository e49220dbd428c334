"""Prints the path of libfaketime, after installing it if need be. The clock tests and `make chaos` use it."""

import sys
from pathlib import Path

from local.packages import SetupError, require

_PACKAGES = dict.fromkeys(("apt-get", "dnf", "pacman", "apk", "brew"), "libfaketime")
# The variant for programs with threads
_PLACES = ("lib*/faketime/libfaketimeMT.so.1", "lib/*/faketime/libfaketimeMT.so.1")


def _find() -> Path | None:
    return next((path for place in _PLACES for path in Path("/usr").glob(place)), None)


if __name__ == "__main__":
    try:
        print(require("libfaketime", _find, _PACKAGES))
    except SetupError as error:
        sys.exit(str(error))
