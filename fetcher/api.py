"""All that the server, the dashboard and the command line may use of the fetcher."""

from pricewire.fetcher.browser.locate import find_chromium, install_hint
from pricewire.fetcher.failures import FetchFailed
from pricewire.fetcher.http.client import HttpClient
from pricewire.fetcher.http.files import download_file
from pricewire.fetcher.service import Fetcher

__all__ = ["FetchFailed", "Fetcher", "HttpClient", "download_file", "find_chromium", "install_hint"]
