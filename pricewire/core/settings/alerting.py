from pydantic import BaseModel, Field


class AlertingSettings(BaseModel):
    public_url: str | None = Field(None, description="The server's address as subscribers reach it, for links.")
