from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Annotated, Literal

from platformdirs import user_data_path
from pydantic import BaseModel, Field, SecretStr, field_validator
from pydantic_settings import NoDecode

DEFAULT_PORT = 8750


class GeneralSettings(BaseModel):
    home: Path = Field(default_factory=lambda: user_data_path("pricewire", False), description="The data folder.")
    api_key: SecretStr | None = Field(None, description="The admin key; a fetcher's or a client's own key.")
    server: str = Field(f"http://127.0.0.1:{DEFAULT_PORT}", description="The server, for the CLI and for fetchers.")
    allow_networks: Annotated[tuple[IPv4Network | IPv6Network, ...], NoDecode] = Field(
        (), description="Comma-separated CIDRs that the address guard lets through, beside public addresses."
    )
    tracked_per_person: int = Field(10_000, ge=0, description="The most offers that anyone but an admin may track.")
    history_retention_days: float | None = Field(
        None, gt=0, le=36_500, description="Days for which history is kept; by default for ever."
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field("info", description="The least level to log.")
    log_format: Literal["auto", "text", "json"] = Field("auto", description="`auto` is text on a terminal, else JSON.")

    @field_validator("home")
    @classmethod
    def _expand_home(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @field_validator("allow_networks", mode="before")
    @classmethod
    def _split_networks(cls, value: object) -> object:
        if isinstance(value, str):
            return [ip_network(part.strip(), strict=False) for part in value.split(",") if part.strip()]
        return value
