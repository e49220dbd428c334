from pathlib import Path

from pydantic import BaseModel, Field


class ComparisonSettings(BaseModel):
    rates_file: Path | None = Field(None, description="A table of exchange rates; without one, currencies stay apart.")
