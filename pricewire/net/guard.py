"""The address guard: which addresses an outbound connection may go to, directly or through a proxy."""

import asyncio
import socket
from collections.abc import Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address
from typing import Any
from urllib.request import getproxies_environment

import aiohttp
from aiohttp.abc import ResolveResult
from aiohttp.client_proto import ResponseHandler
from aiohttp.connector import Connection

from pricewire.core.errors import PricewireError
from pricewire.net.proxy_settings import ProxySettings

Network = IPv4Network | IPv6Network
_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
# Not public, though some versions of Python say so; the last is a cloud's host agent.
_NOT_PUBLIC = (IPv4Network("192.0.0.0/24"), IPv4Network("192.88.99.0/24"), IPv4Network("168.63.129.16/32"))
# Domains that are reserved for private networks, or much used on them, and have no public addresses.
_PRIVATE_DOMAINS = (".localhost", ".localdomain", ".local", ".internal", ".home.arpa", ".lan", ".corp", ".home", ".svc")


class AddressRefused(PricewireError):
    """Not an `OSError`, so that HTTP clients pass it on instead of calling it a failed connection."""

    def __init__(self, address: str) -> None:
        super().__init__(f"{address} is not a public address; to allow it, add it to PRICEWIRE_ALLOW_NETWORKS")


def is_allowed(address: str, allowed_networks: Sequence[Network] = ()) -> bool:
    """Whether an IP address is public or expressly allowed. Anything that is no IP address is not."""
    try:
        ip = ip_address(address)
    except ValueError:
        return False
    if isinstance(ip, IPv6Address) and ip.ipv4_mapped:
        ip = ip.ipv4_mapped
    return any(ip in network for network in allowed_networks) or _is_public(ip)


def _is_public(ip: IPv4Address | IPv6Address) -> bool:
    if isinstance(ip, IPv4Address):
        return ip.is_global and not ip.is_multicast and not any(ip in network for network in _NOT_PUBLIC)
    if ip in _NAT64:
        return _is_public(IPv4Address(int(ip) & 0xFFFFFFFF))
    return ip in _GLOBAL_UNICAST and ip.is_global and ip.sixtofour is None and ip.teredo is None


class AddressGuard:
    """Checks the IP address that a socket is about to connect to, so DNS rebinding cannot get past it.

    A proxy from the environment is the operator's choice, and may have any address. The hosts asked of it are checked.
    """

    def __init__(self, allowed_networks: Sequence[Network] = ()) -> None:
        self._allowed_networks = tuple(allowed_networks)
        self.proxies = ProxySettings(getproxies_environment())

    def allows(self, address: str) -> bool:
        return is_allowed(address, self._allowed_networks)

    async def resolve(self, host: str, port: int) -> list[str]:
        """The allowed addresses of a host; connect to these, not to the name.

        Raises `AddressRefused` if it has none.
        """
        addresses = await _look_up(host, port)
        if allowed := [address for address in addresses if self.allows(address)]:
            return allowed
        raise AddressRefused(addresses[0] if addresses[0] == host else f"{host} ({addresses[0]})")

    async def check_for_proxy(self, host: str, port: int) -> None:
        """Raise `AddressRefused` unless a proxy may be asked for this host.

        It may pick any address, so all must pass.
        """
        host = host.lower().rstrip(".")
        try:
            addresses = await _look_up(host, port)
        except socket.gaierror:
            # On many company networks only the proxy can resolve public names.
            if "." not in host or host.endswith(_PRIVATE_DOMAINS):
                raise AddressRefused(host) from None
            return
        for address in addresses:
            is_same_host = address == "::1" and "127.0.0.1" in addresses
            if not (self.allows(address) or is_same_host):
                raise AddressRefused(address if address == host else f"{host} ({address})")

    def connector(self, **options: Any) -> aiohttp.TCPConnector:
        """An aiohttp connector that obeys the environment's proxy, and whose every connection passes the guard."""
        to_proxy = _ProxyCheckingConnector(self, **options)
        return _RoutingConnector(
            self, to_proxy, resolver=_GuardedResolver(self), socket_factory=self._open_socket, **options
        )

    def _open_socket(self, target: aiohttp.AddrInfoType) -> socket.socket:
        family, kind, protocol, _, address = target
        if not self.allows(str(address[0])):
            raise AddressRefused(str(address[0]))
        return socket.socket(family, kind, protocol)


async def _look_up(host: str, port: int) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(info[4][0]) for info in found))


class _ProxyCheckingConnector(aiohttp.TCPConnector):
    """Checks the target of each connection that it opens through a proxy."""

    def __init__(self, guard: AddressGuard, **options: Any) -> None:
        super().__init__(**options)
        self._guard = guard

    async def _create_connection(self, req: aiohttp.ClientRequest, *args: Any, **kwargs: Any) -> ResponseHandler:
        if req.proxy:
            await self._guard.check_for_proxy(req.url.raw_host or "", req.url.port or 0)
        return await super()._create_connection(req, *args, **kwargs)


class _RoutingConnector(_ProxyCheckingConnector):
    """Hands the requests that the environment's proxy should carry to a second connector, which may reach it."""

    def __init__(self, guard: AddressGuard, to_proxy: aiohttp.TCPConnector, **options: Any) -> None:
        super().__init__(guard, **options)
        self._to_proxy = to_proxy

    async def connect(self, req: aiohttp.ClientRequest, *args: Any, **kwargs: Any) -> Connection:
        if req.proxy is None and (proxy := self._guard.proxies.proxy_for(req.url)):
            req.update_proxy(proxy, None, None)
            return await self._to_proxy.connect(req, *args, **kwargs)
        return await super().connect(req, *args, **kwargs)

    async def close(self, *, abort_ssl: bool = False) -> None:
        await self._to_proxy.close(abort_ssl=abort_ssl)
        await super().close(abort_ssl=abort_ssl)


class _GuardedResolver(aiohttp.abc.AbstractResolver):
    def __init__(self, guard: AddressGuard) -> None:
        self._guard = guard

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        return [
            ResolveResult(
                hostname=host,
                host=address,
                port=port,
                family=socket.AF_INET6 if ":" in address else socket.AF_INET,
                proto=0,
                flags=socket.AI_NUMERICHOST | socket.AI_NUMERICSERV,
            )
            for address in await self._guard.resolve(host, port)
        ]

    async def close(self) -> None:
        """There is nothing to close."""
