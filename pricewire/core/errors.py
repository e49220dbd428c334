"""Errors whose message is written for the user or operator who has to fix the cause."""


class PricewireError(Exception):
    """The job could not be done."""


class SettingsError(PricewireError):
    """The settings are wrong, or cannot work together."""


class BadInput(PricewireError, ValueError):
    """What the caller gave cannot be used."""


class NotFound(PricewireError):
    """The caller named something that does not exist."""


class Unavailable(PricewireError):
    """A part that we depend on is down or full for now. The same work may succeed later."""


class Overloaded(PricewireError):
    """The caller should come back after `retry_after` seconds."""

    def __init__(self, message: str, retry_after: float) -> None:
        super().__init__(message)
        self.retry_after = retry_after
