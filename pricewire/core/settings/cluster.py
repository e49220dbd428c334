import re
from typing import Literal, Self

from pydantic import BaseModel, Field, FilePath, SecretStr, field_validator, model_validator

_BROKER = re.compile(r"(\[[0-9a-fA-F:.]+\]|[\w.-]+):(\d{1,5})")


class ClusterSettings(BaseModel):
    database_url: SecretStr | None = Field(None, description="An SQLAlchemy URL; by default SQLite in the data folder.")
    log_retention_days: float = Field(7, gt=0, le=36_500, description="Days for which price events can be read again.")
    advertised_url: str | None = Field(
        None, pattern=r"^https?://[^\s,]+$", description="Where other schedulers reach this one; by default, found out."
    )
    kafka_bootstrap: str | None = Field(None, description="Kafka's `host:port,…`; by default the embedded log.")
    kafka_topic_prefix: str = Field(
        "", pattern=r"^[a-zA-Z0-9._-]{0,100}$", description="Put before the names of topics and consumer groups."
    )
    kafka_partitions: int = Field(6, ge=1, le=1000, description="Of a new topic: the most processes that can share it.")
    kafka_replicas: int | None = Field(None, ge=1, description="Of a new topic; by default 3, or one on every broker.")
    kafka_security: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = Field(
        "PLAINTEXT", description="Kafka's `security.protocol`."
    )
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = Field(
        "PLAIN", description="How the SASL user name and password are sent."
    )
    kafka_username: str | None = Field(None, description="For SASL.")
    kafka_password: SecretStr | None = Field(None, description="For SASL.")
    kafka_ca_file: FilePath | None = Field(None, description="For TLS: whom to trust, in PEM; by default the system's.")
    kafka_cert_file: FilePath | None = Field(None, description="For mutual TLS: our certificate, in PEM.")
    kafka_key_file: FilePath | None = Field(None, description="Its key, unless the certificate's file holds that too.")

    @field_validator("kafka_bootstrap")
    @classmethod
    def _require_brokers(cls, brokers: str | None) -> str | None:
        if brokers is None:
            return None
        listed = [broker.strip() for broker in brokers.strip(", ").split(",")]
        for broker in listed:
            if not (parts := _BROKER.fullmatch(broker)) or not 0 < int(parts[2]) < 2**16:
                raise ValueError(f"{broker!r} is not host:port")
        return ",".join(listed)

    @model_validator(mode="after")
    def _require_kafka_settings_to_agree(self) -> Self:
        sasl, tls = self.kafka_security.startswith("SASL"), self.kafka_security.endswith("SSL")
        needs = (
            ("security", sasl or tls, self.kafka_bootstrap, "BOOTSTRAP"),
            ("security", sasl, self.kafka_username, "USERNAME"),
            ("security", sasl, self.kafka_password, "PASSWORD"),
            ("username", self.kafka_username, sasl, "SECURITY=SASL_SSL or SASL_PLAINTEXT"),
            ("password", self.kafka_password, sasl, "SECURITY=SASL_SSL or SASL_PLAINTEXT"),
            ("ca_file", self.kafka_ca_file, tls, "SECURITY=SSL or SASL_SSL"),
            ("cert_file", self.kafka_cert_file, tls, "SECURITY=SSL or SASL_SSL"),
            ("key_file", self.kafka_key_file, self.kafka_cert_file, "CERT_FILE"),
        )
        for name, given, met, need in needs:
            if given and not met:
                raise ValueError(f"PRICEWIRE_KAFKA_{name.upper()} as it is set needs PRICEWIRE_KAFKA_{need}")
        return self
