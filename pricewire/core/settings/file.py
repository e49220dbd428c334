"""Settings from a TOML file, and names that are no setting's."""

import difflib
import os
import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any

from pricewire.core.errors import SettingsError

PREFIX = "PRICEWIRE_"
_FILE_VARIABLE = f"{PREFIX}CONFIG"


def read_settings_file(home: Path, known: Collection[str]) -> tuple[Path, dict[str, Any]]:
    """The file that `PRICEWIRE_CONFIG` names, or else the data folder's `pricewire.toml`, if there is one."""
    named = os.environ.get(_FILE_VARIABLE)
    path = Path(named).expanduser() if named else home / "pricewire.toml"
    if not named and not os.path.isfile(path):  # noqa: PTH113 - unlike Path's, it is false for an unreadable folder
        return path, {}
    from pricewire.core.textfile import BadFile, read_text

    try:
        values = tomllib.loads(read_text(path))
    except BadFile as error:
        raise SettingsError(f"{error} ({_FILE_VARIABLE})") from None
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f"{path} is not valid TOML: {error}") from None
    for name, value in values.items():
        if name not in known:
            meant = _closest(name.lower().removeprefix(PREFIX.lower()), known, 0.6)
            advice = f"; did you mean {meant}?" if meant else ""
            advice = "; settings stand at the top, in no [table]" if isinstance(value, dict) else advice
            raise SettingsError(f"{path}: {name} is not a setting{advice}")
    return path, values


def refuse_misspelt_variables(known: Collection[str]) -> None:
    """Only near misses count: platforms such as Kubernetes make `PRICEWIRE_*` variables of their own."""
    names = {*known, "config"}
    for variable in os.environ:
        name = variable.removeprefix(PREFIX).lower()
        if variable.startswith(PREFIX) and name not in names and (meant := _closest(name, names, 0.8)):
            raise SettingsError(f"{variable} is not a setting; did you mean {PREFIX}{meant.upper()}?")


def _closest(name: str, known: Collection[str], likeness: float) -> str | None:
    return next(iter(difflib.get_close_matches(name, known, 1, likeness)), None)
