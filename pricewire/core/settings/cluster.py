from pydantic import BaseModel, Field, SecretStr


class ClusterSettings(BaseModel):
    database_url: SecretStr | None = Field(None, description="An SQLAlchemy URL; by default SQLite in the data folder.")
    kafka_bootstrap: str | None = Field(None, description="Kafka's `host:port,…`; by default the embedded log.")
    log_retention_days: float = Field(7, gt=0, description="Days for which price events can be read again.")
