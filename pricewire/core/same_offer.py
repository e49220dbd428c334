"""Evidence that two addresses are one offer: what their URLs select, and whether their readings agree."""

import re
from urllib.parse import urlsplit

from pricewire.core.reading import Reading

# These say how a visitor came to a page, or how it is laid out. Any other parameter may select what is sold.
_NAVIGATION = re.compile(
    r"(?:utm|mtm|matomo|hsa|gad|pd_rd|pf_rd|aff|affiliate|ref|referral|campaign|share|track|tracking|search)(?:[_-]\w+)?"
    r"|referr?er|source|src|from|via|origin|medium|partner|si|tag|trk|cmp|qid|sr|crid|sprefix|q|query|keywords?|searchterm"
    r"|c?path|(?:cat|category|categories|collection|manufacturer|manufacturers|list)(?:_?id)?|id_category|cgid"
    r"|sort|order|orderby|limit|pos|position|rank|tab|amp|mobile|device|print"
)
_VARIANT = re.compile(
    r"v|var|vid|.*(?:varia(?:nt|tion)|attribute|option|colou?r|size|sku|style|flavou?r|combination|dwvar).*"
    r"|farbe|groesse|taille|couleur|talla|taglia|maat|kleur"
)
_SUBDOMAIN = re.compile(r"^(?:(?:www\d?|m|mobile?|touch|amp|wap)\.)+")


def selecting_parameters(url: str) -> list[str]:
    """The `name=value` parts of a canonical URL's query that may select a product or a variant."""
    parameters = filter(None, urlsplit(url).query.split("&"))
    return [parameter for parameter in parameters if not _NAVIGATION.fullmatch(parameter_name(parameter))]


def parameter_name(parameter: str) -> str:
    return parameter.partition("=")[0].lower()


def names_variant(parameter: str) -> bool:
    """Whether a parameter has one of the usual names for a size, colour or other variant."""
    return _VARIANT.fullmatch(parameter_name(parameter)) is not None


def site_of(url: str) -> str:
    """The host and port of a canonical URL, without a label such as `www.` or `m.`."""
    return _SUBDOMAIN.sub("", urlsplit(url).netloc)


def readings_agree(one: Reading, other: Reading) -> bool:
    """Whether both show the same title and price, and differ in nothing that both of them state."""
    if not (one.status.succeeded and other.status.succeeded) or one.price != other.price:
        return False
    stated = [
        (one.currency, other.currency),
        (one.availability, other.availability),
        (one.sku, other.sku),
        (one.gtin and one.gtin.lstrip("0"), other.gtin and other.gtin.lstrip("0")),
        (one.seller, other.seller),
    ]
    return title_key(one.title) == title_key(other.title) and all(a == b for a, b in stated if a and b)


def title_key(title: str | None) -> str:
    """A title without its letter case, spaces and punctuation."""
    return " ".join(re.findall(r"\w+|\+", (title or "").casefold()))
