"""The proxy that `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY` choose for a URL."""

from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address, ip_network

from yarl import URL

from pricewire.core.errors import SettingsError


class ProxySettings:
    def __init__(self, variables: Mapping[str, str]) -> None:
        """`variables` has the keys `http`, `https` and `no`, as `urllib.request.getproxies_environment` gives them."""
        self._proxies = {
            scheme: _parse_proxy(scheme, variables[scheme]) for scheme in ("http", "https") if scheme in variables
        }
        self._exempt = variables.get("no", "").lower().replace(",", " ").split()

    def proxy_for(self, url: URL) -> URL | None:
        """None if the URL is to be reached directly."""
        proxy = self._proxies.get(url.scheme)
        return None if proxy is None or any(_covers(entry, url) for entry in self._exempt) else proxy


def _parse_proxy(scheme: str, text: str) -> URL:
    with suppress(ValueError):
        proxy = URL(text.strip() if "://" in text else f"http://{text.strip()}")
        if proxy.scheme in ("http", "https") and proxy.host and proxy.port:
            return proxy
    # The value is not quoted, because it may hold a password.
    raise SettingsError(f"{scheme.upper()}_PROXY must be an HTTP proxy, such as http://user:password@proxy:3128")


def _covers(entry: str, url: URL) -> bool:
    """Whether an entry of `NO_PROXY` (`*`, an address, a CIDR block, or a domain and maybe a port) names the URL."""
    host = (url.raw_host or "").rstrip(".")
    with suppress(ValueError):
        return ip_address(host) in ip_network(entry.strip("[]"), strict=False)
    domain = entry.lstrip("*.").rstrip(".")
    with_port = f"[{host}]:{url.port}" if ":" in host else f"{host}:{url.port}"
    return entry == "*" or any(f".{name}".endswith(f".{domain}") for name in (host, with_port))
