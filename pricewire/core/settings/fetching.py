from pathlib import Path

from pydantic import BaseModel, Field


class FetchingSettings(BaseModel):
    browser: Path | None = Field(None, description="Path of a Chromium; by default one is found on the machine.")
