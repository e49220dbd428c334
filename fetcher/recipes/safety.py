"""Which of a page's requests may be sent again. One that might change anything may not."""

import re
from collections.abc import Iterator
from urllib.parse import parse_qsl, urlsplit

import orjson

from pricewire.fetcher.http.client import Request
from pricewire.fetcher.recipes.program import product_name

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\x00-\x7f]+")
_CART_CONTENTS = re.compile(r"/(?:cart|basket)(?:\.js(?:on)?|/)?$")
_CHANGES = re.compile(
    r"\b(add|addto\w+|cart|basket|checkout|buy(?! box)|purchase|pay|reserve|reservations?|hold|lock|bid|claim|redeem|"
    r"apply|create|insert|update|save|delete|remove|cancel|clear|submit|send|register|(un)?subscribe|notify|login|"
    r"logout|signin|signup|wishlist|vote|track|tracking|log|collect|beacon|analytics|increment|viewed|mutation|"
    r"warenkorb|panier|carrito)\b"
)
# In a GET these are as likely to be what the shop sells.
_CHANGES_IF_POSTED = re.compile(
    r"\b(bag|book|orders?|set|put|patch|record|events?|like|favou?rites?|visit|view|seen)\b"
)
_READS = re.compile(
    r"\b(get|fetch|read|load|find|query|search|lookup|list|details?|info|quote|batch|catalog(ue)?|products?|items?|"
    r"offers?|variants?|variations?|skus?|pdp|stock|inventory|availability|session|token|guest)\b|pric|prei[sz]|prix|preci"
)
_GRAPHQL_OPERATION = re.compile(r"\s*(#.*\n\s*)*(\{|(query|fragment|mutation|subscription)\b)")
_GRAPHQL_CHANGE = re.compile(r"(^|\})\s*(#.*\n\s*)*(mutation|subscription)\b")


def is_read_only(request: Request, page_url: str) -> bool:
    """A GET passes unless it speaks of a change. A POST must also be a GraphQL query, or speak of reading.

    The product's own name is left out, since it may well be "track-jacket".
    """
    address, body = urlsplit(request.url), (request.body or b"").decode(errors="replace")
    overridden = any(name.lower() == "x-http-method-override" for name in request.headers)
    if request.method not in ("GET", "POST") or overridden:
        return False
    if request.method == "GET" and not address.query and _CART_CONTENTS.search(address.path):
        return True
    try:
        fields = [*parse_qsl(address.query), *_leaves("", orjson.loads(body))]
    except orjson.JSONDecodeError:
        fields = parse_qsl(f"{address.query}&{body}", keep_blank_values=True)
    if documents := [value for name, value in fields if name == "query" and _GRAPHQL_OPERATION.match(value)]:
        return not any(map(_GRAPHQL_CHANGE.search, documents))
    own_name = product_name(page_url)
    texts = [address.path, *(value for _, value in fields if len(value) < 100)]
    values = words(" ".join(text.replace(own_name, "") for text in texts))
    if _CHANGES.search(f"{values} {words(' '.join(name for name, _ in fields))}"):
        return False
    return request.method == "GET" or (bool(_READS.search(values)) and not _CHANGES_IF_POSTED.search(values))


def words(name: str) -> str:
    """`offer.salePrice_cents` as `offer sale price cents`."""
    return " ".join(_WORD.findall(name)).lower()


def _leaves(name: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else ((name, item) for item in value):
            yield from _leaves(key, child)
    else:
        yield name, str(value)
