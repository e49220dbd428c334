"""Downloading a file, such as a picture, as politely as a page: under a lease, robots.txt and the address guard."""

from collections.abc import Mapping

from ada_url import URL

from pricewire.core.control import Control, LeaseUrl, ReleaseLeases
from pricewire.fetcher.http.client import HttpClient
from pricewire.fetcher.http.downloader import Downloader


async def download_file(control: Control, http: HttpClient, url: str, limit: int, headers: Mapping[str, str]) -> bytes:
    """The body, of at most `limit` bytes. Raises `FetchFailed` unless the answer is a success."""
    lease = await control.call(LeaseUrl(url=url))
    downloader, target = Downloader(lease, control, http, limit), URL(url)
    target.username = target.password = ""
    try:
        response = await downloader.get(target.href, headers=headers)
        response.require_success()
        return response.body
    finally:
        await downloader.wait_until_reported()
        await control.call(ReleaseLeases(tokens=(lease.token,)))
