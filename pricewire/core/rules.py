"""A rule: a person's correction for a shop or an offer. It outranks anything learned."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, SerializerFunctionWrapHandler, model_serializer, model_validator


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Pin(_Strict):
    """Where a value is: exactly one of a CSS selector, a JSON path, or a candidate that `explain` listed."""

    css: str | None = Field(None, min_length=1, max_length=1000)
    json_path: str | None = Field(None, min_length=1, max_length=1000)
    candidate: str | None = Field(None, min_length=1, max_length=1000)

    @model_validator(mode="after")
    def _names_one_place(self) -> Self:
        if sum(place is not None for place in (self.css, self.json_path, self.candidate)) != 1:
            raise ValueError("give exactly one of css, json_path and candidate")
        return self


class Step(_Strict):
    """Something to do in the browser before reading: click an element, choose an option, or wait for an element."""

    action: Literal["click", "choose", "wait"]
    css: str = Field(min_length=1, max_length=1000)
    value: str | None = Field(None, max_length=1000)

    @model_validator(mode="after")
    def _choice_has_a_value(self) -> Self:
        if self.action == "choose" and self.value is None:
            raise ValueError("a choose step needs the value or label of an option")
        return self


class Rule(_Strict):
    """An offer's rule takes each field that it omits from its shop's rule.

    A field given as false, null or empty wins.
    """

    price: Pin | None = None
    availability: Pin | None = None
    currency: str | None = Field(None, pattern="^[A-Z]{3}$")
    """For prices whose page leaves the currency open."""
    steps: tuple[Step, ...] = Field((), max_length=20)
    locale: str | None = Field(None, pattern="^[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,8})*$")
    headers: dict[str, str] = {}
    cookies: dict[str, str] = {}
    proxy: str | None = None
    browser: bool = False
    """Always render, whatever has been learned."""

    # With a return type, pydantic would publish that type in place of the model's schema.
    @model_serializer(mode="wrap")
    def _only_given_fields(self, serialize: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        """Write only the given fields, since a default that is read back would count as given."""
        return {name: value for name, value in serialize(self).items() if name in self.model_fields_set}

    def over(self, general: "Rule | None") -> "Rule":
        """This rule, with what it leaves open taken from a more general one."""
        if general is None:
            return self
        return general.model_copy(update={name: getattr(self, name) for name in self.model_fields_set})

    def without_secrets(self) -> "Rule":
        """For listings, with every field: headers, cookies and proxies often hold credentials."""
        hidden = {name: dict.fromkeys(getattr(self, name), "***") for name in ("headers", "cookies")}
        return self.model_copy(update=dict(self) | hidden | {"proxy": self.proxy and "***"})
