"""Which of a page's requests may be sent again. One that might change anything may not."""

import re
from collections.abc import Mapping

from pricewire.fetcher.recipes.names import words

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
    r"offers?|variants?|variations?|skus?|pdp|stock|inventory|availability)\b|pric|prei[sz]|prix|preci"
)
_GRAPHQL_OPERATION = re.compile(r"\s*(#.*\n\s*)*(\{|(query|fragment|mutation|subscription)\b)")
_GRAPHQL_CHANGE = re.compile(r"(^|\})\s*(#.*\n\s*)*(mutation|subscription)\b")


def is_read_only(method: str, status: int, fields: Mapping[str, str]) -> bool:
    """Judges by a request's fields (see `wire`), with the values that name the product left empty.

    A GET passes unless it speaks of a change. A POST must also be a GraphQL query, or speak of reading.
    """
    if method not in ("GET", "POST") or status != 200:
        return False
    sent = {name: value for name, value in fields.items() if not name.startswith("header:")}
    documents = {name for name, value in sent.items() if name.endswith("query") and _GRAPHQL_OPERATION.match(value)}
    if any(_GRAPHQL_CHANGE.search(sent[name]) for name in documents):
        return False
    if documents:
        return True
    values = words(" ".join(value for value in sent.values() if len(value) < 100))
    names = words(" ".join(name.partition(":")[2] for name in sent))
    override = fields.get("header:x-http-method-override", "GET").upper() != "GET"
    if override or _CHANGES.search(f"{values} {names}"):
        return False
    return method == "GET" or (bool(_READS.search(values)) and not _CHANGES_IF_POSTED.search(values))
