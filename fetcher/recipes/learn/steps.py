"""Chooses the recorded requests that a program repeats, and marks the parts of them that must be new each time."""

import base64
import hashlib
import re
import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from urllib.parse import urlsplit

from pricewire.core.rules import Rule
from pricewire.fetcher.browser.network import Exchange
from pricewire.fetcher.http.client import Request, Response
from pricewire.fetcher.http.cookies import cookie_header, parse_cookies
from pricewire.fetcher.recipes.inputs import RenderRecording
from pricewire.fetcher.recipes.learn.spans import InputSpan, in_step
from pricewire.fetcher.recipes.program import ENCODINGS, ProgramStep, endpoint_of
from pricewire.fetcher.recipes.safety import is_read_only
from pricewire.fetcher.recipes.template import InputTemplate, SlotKind
from pricewire.fetcher.recipes.times import MOMENT, moments_of

MAX_STEPS = 120
_MIN_BINDING_LENGTH = 6
_MADE_UP_WORD = re.compile(r"(?=[\w%-]*\d)[A-Za-z0-9][\w%-]{7,}", re.ASCII)
_BROWSERS_OWN = re.compile(r"sec-|user-agent|accept-encoding|content-length|cache-control|pragma|upgrade-|if-|host$")
_USUAL_HEADERS = frozenset(("accept", "accept-language", "content-type", "cookie", "origin", "referer"))


class Unprovable(Exception):
    """No program can stand in for this page's render. The message says why, for an operator."""


def needed_exchanges(recording: RenderRecording, rule: Rule) -> list[Exchange]:
    """The page and each request whose answer may matter, without repeats and without the session's own cookies."""
    snapshot = recording.snapshot
    if snapshot.channel:
        raise Unprovable("the page listens to a socket or a worker")
    page = Exchange(Request(recording.url), "Document", recording.document)
    answered = [exchange for exchange in recording.exchanges if exchange.response]
    own_cookies = {*rule.cookies, *(name for exchange in (page, *answered) for name in _cookies_set_by(exchange))}
    needed, latest = [page], dict[str, Response]()
    for index, exchange in enumerate(recording.exchanges):
        request, response, key = exchange.request, exchange.response, text_of(exchange.request)
        where = endpoint_of(request.url, recording.url)
        if response is None or response.status == 429 or response.status >= 500:
            is_repeat = any(outline(other.request) == outline(request) for other in answered if other is not exchange)
            if not is_repeat and (_is_same_site(request.url, recording.url) or not exchange.failed):
                raise Unprovable(f"the page's request {where} got no usable answer")
        elif _may_matter(exchange, recording, recording.exchanges[index + 1 :]):
            if exchange.is_data and not is_read_only(request, recording.url):
                raise Unprovable(f"the page relies on {request.method} {where}, which may change something")
            if key not in latest or latest[key].body != response.body:
                needed.append(Exchange(_without_secrets(request, own_cookies, rule), exchange.kind, response))
            latest[key] = response
    if len(needed) > MAX_STEPS:
        raise Unprovable(f"the page makes more than {MAX_STEPS} requests")
    return needed


def _may_matter(exchange: Exchange, recording: RenderRecording, later: Sequence[Exchange]) -> bool:
    """False for a request whose answer the page never looks at, unless it may have an effect on the session."""
    response, url = exchange.response, exchange.request.url
    if exchange.kind not in ("XHR", "Fetch") or _was_inspected(exchange, recording) or (response and response.location):
        return True
    followers = [other for other in later if other.is_data and _was_inspected(other, recording)]
    return any("Cookie" in other.request.headers and _is_same_site(url, other.request.url) for other in followers)


def _was_inspected(exchange: Exchange, recording: RenderRecording) -> bool:
    request, snapshot = exchange.request, recording.snapshot
    alike = sum(other.request.body == request.body for other in recording.exchanges)
    is_unread = snapshot.unread.count((request.body or b"").decode(errors="replace")) >= alike
    return request.url in snapshot.inspected and not is_unread


def _is_same_site(url: str, other: str) -> bool:
    return (urlsplit(url).hostname or "").split(".")[-2:] == (urlsplit(other).hostname or "").split(".")[-2:]


def _cookies_set_by(exchange: Exchange) -> list[str]:
    headers = exchange.response.headers.getall("Set-Cookie", []) if exchange.response else []
    return [header.partition("=")[0].strip() for header in headers]


def _without_secrets(request: Request, cookies: Collection[str], rule: Rule) -> Request:
    """Each check adds the rule's headers and a new session's cookies. The cookies that scripts wrote stay."""
    of_rule = {name.lower() for name in rule.headers}
    given = {name.lower(): value for name, value in request.headers.items()}
    headers = {name: value for name, value in given.items() if not _BROWSERS_OWN.match(name) and name not in of_rule}
    written = {name: value for name, value in parse_cookies(headers.pop("cookie", "")).items() if name not in cookies}
    headers |= {"cookie": cookie_header("", written)} if written else {}
    return Request(request.url, request.method, headers, request.body)


def text_of(request: Request) -> str:
    """All of a request that a page's script chooses, but for its cookies."""
    headers = sorted((name.lower(), value) for name, value in request.headers.items())
    own = [
        f"{name}: {value}" for name, value in headers if name not in _USUAL_HEADERS and not _BROWSERS_OWN.match(name)
    ]
    return "\n".join([request.method, request.url, *own, (request.body or b"").decode(errors="replace")])


def outline(request: Request) -> str:
    """The same for two requests that differ only in words that a script may have made up."""
    return _MADE_UP_WORD.sub("*", text_of(request))


def changed_words(recorded: Request, repeated: Request) -> dict[str, str]:
    """For two requests of one outline, the words of the first that the second has another for."""
    words = (_MADE_UP_WORD.findall(text_of(request)) for request in (recorded, repeated))
    return {one: other for one, other in zip(*words, strict=False) if one != other}


def step_of(
    exchanges: Sequence[Exchange],
    index: int,
    template: InputTemplate,
    contents: Sequence[bytes],
    spans: Sequence[InputSpan],
    made_up: Iterable[str],
    recording: RenderRecording,
) -> ProgramStep:
    """One request as a step. What it took from the noise of earlier steps, it takes from their slots from now on."""
    request, response = exchanges[index].request, exchanges[index].response
    assert response
    try:
        body = None if request.body is None else request.body.decode()
    except UnicodeDecodeError:
        raise Unprovable("the page sends data that is not text") from None
    if "⟦" in text_of(request):
        raise Unprovable("a request has a character that programs reserve")
    placeholders = _new_words(request, response, made_up, recording) if index else {}
    for earlier in range(index):
        for number, span in enumerate(in_step(spans, earlier)):
            if (
                span.slot.kind is not SlotKind.LIST
                and span.end - span.start >= _MIN_BINDING_LENGTH
                and not span.slot.notation
            ):
                value = span.value_in(contents).decode()
                placeholders |= {
                    code(value): f"⟦{name} {earlier}.{number}⟧" for name, code in reversed(ENCODINGS.items())
                }
    return ProgramStep(
        url=replaced(request.url, placeholders),
        method=request.method,
        headers={name: replaced(value, placeholders) for name, value in request.headers.items()},
        body=body and replaced(body, placeholders),
        template=template,
    )


def _new_words(
    request: Request, response: Response, made_up: Iterable[str], recording: RenderRecording
) -> dict[str, str]:
    """Times and random words are made anew, or a cache would answer. One that the reply repeats, as in JSONP, stays."""
    words = {word: f"⟦random {word}⟧" for word in made_up if word in text_of(request)}
    for text in MOMENT.findall(text_of(request).encode()):
        if text.isdigit() and recording.started_at - 1 <= moments_of(text)[0] <= recording.ended_at + 1:
            words = {word: placeholder for word, placeholder in words.items() if word != text.decode()}
            words[text.decode()] = f"⟦time {len(text)}⟧"
    return {word: placeholder for word, placeholder in words.items() if word.encode() not in response.body}


def replaced(text: str, replacements: Mapping[str, str]) -> str:
    words = sorted((word for word in replacements if word in text), key=len, reverse=True)
    return re.sub("|".join(map(re.escape, words)), lambda word: replacements[word[0]], text) if words else text


def content_hash_etag(response: Response) -> str | None:
    """The ETag if it holds a hash of the body. Any other validator may well ignore a change of price."""
    if not (etag := response.headers.get("ETag")):
        return None
    body = response.body
    digests = [hashlib.new(name, body, usedforsecurity=False).digest() for name in ("md5", "sha1", "sha256")]
    forms = [form[:8] for digest in digests for form in (digest.hex(), base64.b64encode(digest).decode())]
    checksum = zlib.crc32(body)
    is_hash = any(form in etag for form in forms) or etag.strip('W/"') in (
        f"{checksum}",
        f"{checksum:x}",
        f"{checksum:08x}",
    )
    return etag if is_hash else None
