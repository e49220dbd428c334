"""From an `href` to the canonical URL that a crawl may follow."""

import re
from functools import lru_cache
from urllib.parse import quote

from ada_url import join_url

from pricewire.core.urls import canonical_url

_NOT_A_PAGE = re.compile(
    r"\.(?:7z|aac|apk|avi|avif|bmp|bz2|css|dmg|docx?|eot|epub|exe|flac|gif|ico|iso|jpe?g|m4[av]|mkv|mov|mp[34]|mpe?g|msi"
    r"|od[pst]|og[gv]|otf|pdf|png|pptx?|rar|svg|tar|tgz|tiff?|ttf|wav|web[mp]|wmv|woff2?|xlsx?|zip)$"
)
# Many shops change things on a plain GET. Only whole segments and names count: `/p/remove-before-flight` is a page.
_ACTION = re.compile(
    r"""[/?&=](?:add[-_]?to[-_]?(?:cart|basket|bag|wish[-_]?list|compare)|buy[-_]?now|place[-_]?order|remove[-_]item
        |log[-_]?(?:out|off)|sign[-_]?out|unsubscribe|delete)(?:\.\w+)?(?:[/?&=]|$)
    |/(?:cart|basket|bag|wish[-_]?list|compare|checkout|orders?)(?:\.\w+)?(?:/|\?(?:.*&)?)
        (?:add|remove|update|change|clear|empty|cancel|confirm|submit)(?:\.\w+)?(?:[/?&=]|$)
    |/cart/\d+:\d|/buy(?:\.\w+)?\?
    |[?&](?:action|do|act|cmd)=(?:add|buy|remove|delete|update|cancel|vote)(?![a-z])""",
    re.VERBOSE,
)
_SESSION = re.compile(
    r"(?<=[?&])(?:sid|[a-z_-]{0,12}(?:sess|session|sessid|session[-_]?id|session[-_]?token)|oscsid|zenid|cfid|cftoken)"
    r"=(?![0-9]{1,5}(?:&|$))[^&#]*&?|/\(S\(\w+\)\)",
    re.IGNORECASE,
)
_AROUND_URL = "".join(map(chr, range(0x21)))


class LinkResolver:
    """Resolves the links of one document as a browser would."""

    def __init__(self, url: str, base_href: str | None = None, encoding: str | None = None) -> None:
        self._base = (base_href and _join(url, base_href)) or url
        self._root = "/".join(self._base.split("/", 3)[:3])
        self._encoding = encoding

    def __call__(self, href: str) -> str | None:
        href = href.strip(_AROUND_URL)
        if not href or (href[0] == "#" and not href.startswith(("#/", "#!"))):
            return None
        if self._encoding and not href.isascii():
            href = _with_encoded_query(href, self._encoding)
        # Most links do not depend on the page's own path, so all of a site's pages share their answers.
        from_root = href[0] == "/" or href.startswith(("https://", "http://"))
        return _followable(self._root if from_root else self._base, href)


def page_url(base: str, href: str) -> str | None:
    """The canonical URL, without session ids, that a reference leads to; None unless it is http(s)."""
    try:
        url = canonical_url(join_url(base, href))
    except ValueError:
        return None
    if "?" not in url and "(" not in url:
        return url
    url = _SESSION.sub("", url).rstrip("?&")
    return url if "/" in url[8:].partition("?")[0] else canonical_url(url)  # the session was its whole path


def is_action(url: str) -> bool:
    """Whether merely fetching the URL may buy or change something."""
    return _ACTION.search(url.lower(), url.index("/", 8)) is not None


@lru_cache(maxsize=4096)
def _followable(base: str, href: str) -> str | None:
    url = page_url(base, href)
    if url is None or is_action(url) or _NOT_A_PAGE.search(url.partition("?")[0][-6:].lower()):
        return None
    return url


def _join(url: str, href: str) -> str | None:
    try:
        joined = join_url(url, href)
    except ValueError:
        return None
    return joined if joined.startswith(("http://", "https://")) else None


def _with_encoded_query(href: str, encoding: str) -> str:
    """A path is always sent as UTF-8, but a query in the encoding of its page."""
    rest, hash_sign, fragment = href.partition("#")
    path, question_mark, query = rest.partition("?")
    query = re.sub(r"[^\x00-\x7f]+", lambda run: quote(run[0], "", encoding, "xmlcharrefreplace"), query)
    return path + question_mark + query + hash_sign + fragment
