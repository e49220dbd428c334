"""How promising a link is before it is fetched, from 0 to 1: by its anchor, its URL and the page that it is on."""

import re
from typing import Protocol
from urllib.parse import unquote_plus

from pricewire.core.messages.crawl import CrawlFindings
from pricewire.core.word_list import WordList

_PRODUCT_URL = re.compile(
    r"/(?:p|dp|pd|ip|itm|items?|products?|produ[ck]t[eo]?s?|produits?|artikel|goods|sku|tovar)[/_-].|[?&](?:product_?id|sku|pid)="
)
_LIST_NAMES = """shop store catalog* categor* collection* department* products sale deals offers brands outlet
    bestseller* kategorie* produkte angebote boutique produits tienda productos negozio prodotti
    商品 分类 カテゴリ 상품"""
_OTHER_NAMES = """about account archive* article* author* blog* career* cart checkout community contact cookie* doc docs
    event* faq forum* guide* help imprint investor* job jobs legal login magazine news policy post posts press
    privacy register returns review* shipping signin stories story support tag tags terms thread* wiki impressum
    datenschutz agb kontakt hilfe aide ayuda 新闻 帮助 ニュース"""
_LIST_WORDS, _OTHER_WORDS = WordList(_LIST_NAMES.split()), WordList(_OTHER_NAMES.split())
_SEPARATORS = re.compile(r"[/_\-.?&=#]+")
_NUMBER = re.compile(r"\d+")
_NUMBERED_NAME = re.compile(r"[a-z]{0,12}[-_]?0(?:\.\w+)?")


class LinkScorer(Protocol):
    def relevance(self, page: CrawlFindings) -> float:
        """How relevant a fetched page is to the crawl's goal, from 0 to 1."""

    def score(self, url: str, anchor: str, parent: float, *, priced: bool, leads_on: bool) -> float: ...


class ProductScorer:
    def relevance(self, page: CrawlFindings) -> float:
        return 1.0 if page.product else min(0.8, 0.2 * len(page.priced))

    def score(self, url: str, anchor: str, parent: float, *, priced: bool, leads_on: bool) -> float:
        words = f"{_url_words(url)} {anchor if len(anchor) < 30 else ''}"
        score = 0.25 + 0.2 * parent + 0.4 * priced + 0.3 * parent * leads_on
        if _PRODUCT_URL.search(url.lower()):
            score += 0.3
        elif _OTHER_WORDS.find(words):
            score -= 0.25
        elif _LIST_WORDS.find(words):
            score += 0.25
        return min(1.0, score)


class KeywordScorer:
    def __init__(self, keywords: tuple[str, ...]) -> None:
        self._words = WordList(keywords)
        self._enough = min(3, len(keywords))

    def relevance(self, page: CrawlFindings) -> float:
        in_title = bool(self._words.find(page.title or ""))
        return 0.6 * min(1.0, len(page.keywords) / self._enough) + 0.4 * in_title

    def score(self, url: str, anchor: str, parent: float, *, priced: bool, leads_on: bool) -> float:
        named = 0.45 * bool(self._words.find(anchor)) + 0.3 * bool(self._words.find(_url_words(url)))
        return min(1.0, named + parent * (0.5 if leads_on else 0.25))


def blend(pages: int, reward: float) -> tuple[float, float]:
    """A factor and a term that adjust a link's score by how relevant the fetched pages of its URL pattern were."""
    return 0.5 + 0.5 / (pages + 1), 0.5 * reward / (pages + 1)


def url_pattern(url: str) -> str:
    """What the URLs of one kind of page have in common, such as `shop.example/p/*`."""
    _, _, shop, rest = url.split("/", 3)
    path, _, query = _NUMBER.sub("0", rest.lower()).partition("?")
    *folders, last = path.rstrip("/").split("/")
    if not _NUMBERED_NAME.fullmatch(last):
        last = "*0" if "0" in last else "*"
    names = sorted({parameter.partition("=")[0] for parameter in query.split("&")})
    return "/".join([shop, *folders[:1], *"*" * len(folders[1:]), last])[:400] + "?" + "&".join(names)[:100]


def _url_words(url: str) -> str:
    return _SEPARATORS.sub(" ", unquote_plus(url.split("/", 3)[3]))
