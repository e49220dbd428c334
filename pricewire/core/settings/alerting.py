from pydantic import BaseModel, Field, SecretStr, field_validator

from pricewire.core.clock import DAY
from pricewire.core.mail import MailServer


class AlertingSettings(BaseModel):
    public_url: str | None = Field(None, description="The server's address as subscribers reach it, for links.")
    unreadable_after: float = Field(DAY, gt=0, description="Seconds of failed checks before subscribers are told.")
    alerts_per_key: int = Field(10_000, ge=0, description="The most alerts that anyone but an admin may have.")
    notification_days: float = Field(90, ge=2, description="Days to keep notifications and their delivery log.")
    smtp_url: SecretStr | None = Field(
        None, description="The mail server for e-mail targets: `smtps://user:password@host`, or `smtp://` for STARTTLS."
    )
    feed_hours: float = Field(24, gt=0, description="Hours for which the live feed can be resumed.")

    @field_validator("public_url")
    @classmethod
    def _require_web_address(cls, url: str | None) -> str | None:
        if url is not None and not url.lower().startswith(("http://", "https://")):
            raise ValueError("must start with http:// or https://")
        return url

    @field_validator("smtp_url")
    @classmethod
    def _require_mail_server(cls, url: SecretStr | None) -> SecretStr | None:
        if url is not None:
            MailServer.from_url(url.get_secret_value())
        return url
