"""The parts that a generated shop is built from. A design is one choice for each part."""

from types import SimpleNamespace

IN_PAGE = ("meta", "attribute", "input", "json", "variable")
IN_REPLIES = ("reply", "second reply", "catalog reply", "header")
# Where the page's script finds a fact. With "text" there is no script to it: the server prints the result.
SOURCES = ("text", "text", *IN_PAGE, "cookie", "script", *IN_REPLIES, *["reply"] * 6)

# A choice that is listed twice is twice as likely.
PARTS = {
    "price": (*SOURCES, "text", "text", "text"),
    "stock": SOURCES,
    "currency": (*SOURCES, "declared", "declared", "text", "text"),
    "discount": SOURCES,
    "variant": (*SOURCES, "url", "url", "flagged", "flagged", "cheapest", "cheapest", "first in stock", "first"),
    # "sizes" share one price. "asked" variants are sent one at a time, by the id in the request.
    "variants": ("none", "none", "none", "sizes", "list", "keyed", "asked"),
    "ids": ("short", "long"),
    "price_key": ("price", "price", "amount", "value", "p"),
    "price_notation": ("cents", "number", "decimal", "three decimals", "comma", "micros", "units", "scaled", "net"),
    "stock_notation": ("flag", "negated", "count", "count", "word", "code", "note"),
    "discount_form": ("none", "none", "none", "promotions", "overrides", "sale price", "percent", "flag", "dated"),
    "date_notation": ("iso", "offset", "seconds", "milliseconds", "sql", "http", "parts", "time of day"),
    "clock": ("browser", "browser", "server"),
    "display": ("sign first", "sign last", "code"),
    "transport": ("get", "get", "get", "post", "graphql", "jsonp"),
    "second_path": ("delivery-availability", "inventory", "widgets", "reviews-summary", "context"),
    "session": ("none", "none", "none", "cookie", "page token", "handshake"),
    # What the API answers to a session that it does not know. A "sticky" one lasts, with the prices of its start.
    "stale_session": ("default currency", "list price", "refusal", "sticky"),
    "validator": ("none", "none", "honest", "frozen date", "frozen tag"),
    "code": ("inline", "outside", "outside"),
    "script_caching": ("no-store", "no-cache", "brief", "versioned", "versioned"),
    # Fields of the main reply that look like the price or the stock, and that the page ignores.
    "decoy": ("none", "quantity", "list price", "in stock"),
}
NOISES = (
    "token",
    "clock",
    "viewers",
    "recommendations",
    "recommendations reply",
    "request id",
    "cache buster",
    "stock count",
    "beacon",
)


class Design(SimpleNamespace):
    """Has an attribute for each of `PARTS`, and the set `noises`."""

    @property
    def has_priced_variants(self):
        return self.variants in ("list", "keyed", "asked")

    @property
    def sources(self):
        """The sources that the page's script reads."""
        used = {self.price, self.stock, self.currency}
        used |= {self.discount} if self.discount_form != "none" else set()
        used |= {self.variant} if self.has_priced_variants else set()
        return used & set(SOURCES) - {"text"}

    @property
    def replies_decide_everything(self):
        """No fact is the page's own, so a quick revisit may skip the HTML."""
        printed = "text" in (self.price, self.stock) or (self.has_priced_variants and self.variant == "text")
        return not printed and self.currency != "declared" and self.sources <= {*IN_REPLIES, "script"}

    def fits(self, needs):
        return all(getattr(self, part) in choices for part, choices in needs.items())

    def __str__(self):
        return ", ".join(f"{part}={choice}" for part, choice in vars(self).items())


def draw_design(random, needs):
    """A design that can be built, in which each part named in `needs` is one of the choices given there."""
    while True:
        design = Design(**{part: random.choice(needs.get(part, choices)) for part, choices in PARTS.items()})
        design.noises = [noise for noise in NOISES if random.random() < 0.35]
        if _can_be_built(design):
            return design


def _can_be_built(design):
    lists_variants = design.variants in ("list", "keyed")
    faults = (
        design.price == "text" and design.currency not in ("text", "declared"),
        design.price != "text" and design.discount == "text" and design.discount_form != "none",
        lists_variants and (design.price == "text" or design.variant == "text"),
        lists_variants and design.variant == "first in stock" and design.stock == "text",
        design.variants == "asked" and design.variant not in ("text", "url", *IN_PAGE),
        design.transport == "jsonp" and "header" in design.sources,
        design.clock == "server" and design.discount == "script",
    )
    return not any(faults)
