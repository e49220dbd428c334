from pydantic import BaseModel, Field


class SchedulingSettings(BaseModel):
    shop_delay: float = Field(
        0.5, ge=0, le=3600, description="Least seconds between the starts of two requests to a shop; 0 for no spacing."
    )
    shop_concurrency: int = Field(2, ge=1, description="Most requests at once to one shop.")
    max_age: float = Field(300, ge=0, description="Seconds for which a check satisfies events that name no `max_age`.")
    recheck_min_interval: float = Field(900, gt=0, description="Least seconds between background rechecks of an offer.")
    recheck_budget: float = Field(3600, ge=0, description="Most background rechecks an hour, over all offers.")
    tracked_max_age: float = Field(86400, gt=0, le=86400, description="Most seconds between checks of a tracked offer.")
    queue_limit: int = Field(1_000_000, ge=1, description="Most checks that events may have waiting; then 429.")
    lease_seconds: float = Field(30, ge=1, description="Seconds of a fetcher's silence before its work is lent again.")
    retry_delay: float = Field(1, ge=0, description="Seconds before the first retry of a failed fetch; it doubles.")
