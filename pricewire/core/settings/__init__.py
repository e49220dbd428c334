"""Settings, from `PRICEWIRE_*` variables and a TOML file. Each section is a module of this package."""

import os
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from pricewire.core.errors import SettingsError
from pricewire.core.settings.alerting import AlertingSettings
from pricewire.core.settings.cluster import ClusterSettings
from pricewire.core.settings.comparison import ComparisonSettings
from pricewire.core.settings.fetching import FetchingSettings
from pricewire.core.settings.file import PREFIX, read_settings_file, refuse_misspelt_variables
from pricewire.core.settings.general import GeneralSettings
from pricewire.core.settings.scheduling import SchedulingSettings

__all__ = ["Settings", "load_settings"]


class Settings(
    BaseSettings,
    ClusterSettings,
    ComparisonSettings,
    AlertingSettings,
    FetchingSettings,
    SchedulingSettings,
    GeneralSettings,
):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True)


def load_settings(**overrides: Any) -> Settings:
    """Read the settings, naming each one that is wrong. Variables outrank the file."""
    refuse_misspelt_variables(Settings.model_fields)
    home = overrides.get("home") or os.environ.get(f"{PREFIX}HOME") or GeneralSettings().home
    path, in_file = read_settings_file(Path(home).expanduser(), Settings.model_fields)
    in_file = {name: value for name, value in in_file.items() if not os.environ.get(PREFIX + name.upper())}

    def source(name: object) -> str:
        return f"{name} in {path}" if name in in_file else PREFIX + str(name).upper()

    try:
        return Settings(**in_file | overrides)
    except ValidationError as error:
        faults = (
            (f"{source(fault['loc'][0])}: " if fault["loc"] else "") + fault["msg"].removeprefix("Value error, ")
            for fault in error.errors()
        )
        raise SettingsError("; ".join(faults)) from None
