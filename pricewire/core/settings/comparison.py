from pydantic import BaseModel, Field


class ComparisonSettings(BaseModel):
    lookups_per_day: int = Field(
        500, ge=0, description="The most search pages a day to ask of one shop whose look-ups are switched on."
    )
