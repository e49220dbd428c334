"""Currency signs that are ambiguous, such as `$`, and readings whose page did not state its currency."""

from pricewire.core.money import with_minor_digits
from pricewire.core.reading import CurrencySource, Reading

_SHARED = {
    "$": "USD CAD AUD NZD SGD HKD TWD MXN ARS CLP COP UYU DOP BRL JMD TTD BBD BSD BMD BZD KYD XCD FJD BND NAD GYD SRD "
    "LRD SBD MOP NIO CUP CVE",
    "£": "GBP EGP GIP FKP SHP LBP SYP SDG SSP",
    "¥": "JPY CNY",
    "元": "CNY TWD HKD MOP",
    "kr": "SEK NOK DKK ISK",
    "Rs": "INR PKR LKR NPR MUR SCR",
    "руб": "RUB BYN",
    "lei": "RON MDL",
    "лей": "MDL RON",
    "pesos": "MXN ARS CLP COP UYU DOP PHP CUP",
    "CFA": "XOF XAF",
    "DH": "MAD AED",
    "درهم": "AED MAD",
    "ريال": "SAR QAR OMR YER IRR",
    "دينار": "KWD BHD JOD IQD DZD TND LYD",
}
SHARED_SIGNS = {sign: tuple(codes.split()) for sign, codes in _SHARED.items()}
"""The currencies that each sign may mean, the commonest first."""


def may_mean(sign: str | None, currency: str) -> bool:
    """Whether a reading's `currency_sign` allows this currency. A price with no sign allows any."""
    return sign not in SHARED_SIGNS or currency in SHARED_SIGNS[sign]


def lacks_stated_currency(reading: Reading) -> bool:
    """Whether the reading has a price whose currency its page did not state."""
    is_stated = reading.currency is not None and reading.currency_source in (None, CurrencySource.PAGE)
    return reading.price is not None and not is_stated


def in_currency(reading: Reading, currency: str, source: CurrencySource) -> Reading:
    """The reading with its currency replaced. The amounts are not converted."""
    amounts = {"price": reading.price, "list_price": reading.list_price}
    variants = tuple(
        variant.model_copy(update={"currency": currency}) if variant.currency == reading.currency else variant
        for variant in reading.variants
    )
    return reading.model_copy(
        update={name: with_minor_digits(amount, currency) for name, amount in amounts.items() if amount is not None}
        | {"currency": currency, "currency_source": source, "variants": variants}
    )
