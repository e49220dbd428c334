"""Settings, from `PRICEWIRE_*` variables. Each section is a module of this package."""

from typing import Any

from pydantic import ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from pricewire.core.errors import SettingsError
from pricewire.core.settings.alerting import AlertingSettings
from pricewire.core.settings.cluster import ClusterSettings
from pricewire.core.settings.comparison import ComparisonSettings
from pricewire.core.settings.fetching import FetchingSettings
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
    model_config = SettingsConfigDict(env_prefix="PRICEWIRE_", env_ignore_empty=True, frozen=True)


def load_settings(**overrides: Any) -> Settings:
    """Read the settings, naming each one that is wrong."""
    try:
        return Settings(**overrides)
    except ValidationError as error:
        faults = (
            (f"PRICEWIRE_{str(fault['loc'][0]).upper()}: " if fault["loc"] else "") + fault["msg"]
            for fault in error.errors()
        )
        raise SettingsError("; ".join(faults)) from None
