import pytest
from aiohttp import web
from structlog.testing import capture_logs

from pricewire.core.control import StoreReading
from pricewire.dashboard import picture_files
from pricewire.dashboard.picture_files import MAX_PICTURE_BYTES, PictureFiles, media_type
from tests.support import eventually
from tests.support.scripted import WITHOUT_FETCHER, reading

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)
SVG = '<svg xmlns="http://www.w3.org/2000/svg">{}</svg>'


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        (PNG, "image/png"),
        (b"RIFF\n\0\0\0WEBP", "image/webp"),
        (SVG.format('<path d="M0 0h9" fill="url(#shine)"/>').encode(), "image/svg+xml"),
        (SVG.format("<script>alert(1)</script>").encode(), None),
        (SVG.format('<g onload="alert(1)"/>').encode(), None),
        (SVG.format("<foreignObject/>").encode(), None),
        (SVG.format('<g fill="url(other.svg)"/>').encode(), None),
        (b'<?xml-stylesheet href="a.xsl"?>' + SVG.encode(), None),
        (b'<!DOCTYPE svg [<!ENTITY a "b">]>' + SVG.encode(), None),
        (b"<html><script>alert(1)</script></html>", None),
        (b"", None),
    ],
)
def test_only_what_is_plainly_a_picture_counts(body, kind):
    assert media_type(body) == kind


def test_the_folder_stays_within_its_size(tmp_path, monkeypatch):
    monkeypatch.setattr(picture_files, "_MAX_FOLDER_BYTES", 5 * len(PNG))
    files = PictureFiles(tmp_path / "pictures")
    for number in range(41):
        files.store(str(number), PNG)
    assert len(list((tmp_path / "pictures").iterdir())) == 6
    assert files.load("40") == PNG


async def with_pictures(api, site, paths):
    for path in paths:
        found = reading("5.00", title=path, image=site.origin + path)
        await api.node.scheduler.control.call(StoreReading(url=f"{site.origin}/page{path}", reading=found))

    async def stored():
        return (await api.get("/v1/status"))["priced"] == len(paths)

    await eventually(stored)


async def test_a_picture_is_fetched_once_within_robots_pace_and_size(pricewire, visitor, site):
    site.answers |= {
        "/robots.txt": lambda: web.Response(text="User-agent: *\nDisallow: /private"),
        "/good": lambda: web.Response(body=PNG, content_type="text/html"),
        "/private": lambda: web.Response(body=PNG),
        "/huge": lambda: web.Response(body=PNG + bytes(MAX_PICTURE_BYTES)),
        "/page": lambda: web.Response(text="<script>alert(1)</script>", content_type="image/png"),
    }
    async with pricewire(roles=WITHOUT_FETCHER, shop_delay=0.1) as api, visitor(api) as person:
        await with_pictures(api, site, ["/good", "/private", "/huge", "/page"])

        async def pictures():
            return (await person.get("/")).css(".thumbnail img")

        (shown,) = await eventually(pictures)  # the oldest offer's is fetched last
        answer = await person.request("GET", shown.attrs["src"])
        assert (answer.body, answer.content_type) == (PNG, "image/png")
        assert "sandbox" in answer.headers["Content-Security-Policy"]
        assert (await person.request("GET", "/offers/4/picture")).status == 404
    assert [path for path, _ in site.asked] == ["/robots.txt", "/page", "/huge", "/good"]
    assert site.asked[-1][1] - site.asked[0][1] >= 3 * 0.1


async def test_a_picture_passes_the_address_guard(pricewire, visitor, site):
    site.answers["/good"] = lambda: web.Response(body=PNG)
    async with pricewire(roles=WITHOUT_FETCHER, allow_networks="") as api, visitor(api) as person:
        await with_pictures(api, site, ["/good"])
        with capture_logs() as logged:
            await person.get("/")
            (failure,) = await eventually(lambda: [entry for entry in logged if "picture" in entry["event"]])
        assert "is not a public address" in failure["cause"]
    assert site.asked == []
