"""The address guard: which addresses an outbound connection may go to."""

import asyncio
import socket
from collections.abc import Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address
from typing import Any

import aiohttp
from aiohttp.abc import ResolveResult

from pricewire.core.errors import PricewireError

Network = IPv4Network | IPv6Network
_NAT64 = IPv6Network("64:ff9b::/96")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
# Not public, though some versions of Python say so; the last is a cloud's host agent.
_NOT_PUBLIC = (IPv4Network("192.0.0.0/24"), IPv4Network("192.88.99.0/24"), IPv4Network("168.63.129.16/32"))


class Refused(PricewireError):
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
    """Decides on the address that a socket is about to connect to, so a name that changes its answer gains nothing."""

    def __init__(self, allowed_networks: Sequence[Network] = ()) -> None:
        self._allowed_networks = tuple(allowed_networks)

    def allows(self, address: str) -> bool:
        return is_allowed(address, self._allowed_networks)

    async def resolve(self, host: str, port: int) -> list[str]:
        """The allowed addresses of a host; connect to these, not to the name. Raises `Refused` if it has none."""
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        addresses = list(dict.fromkeys(str(info[4][0]) for info in found))
        if allowed := [address for address in addresses if self.allows(address)]:
            return allowed
        raise Refused(addresses[0] if addresses[0] == host else f"{host} ({addresses[0]})")

    def connector(self, **options: Any) -> aiohttp.TCPConnector:
        """An aiohttp connector whose every connection passes the guard, for names and for literal addresses."""
        return aiohttp.TCPConnector(resolver=_GuardedResolver(self), socket_factory=self._open_socket, **options)

    def _open_socket(self, target: aiohttp.AddrInfoType) -> socket.socket:
        family, kind, protocol, _, address = target
        if not self.allows(str(address[0])):
            raise Refused(str(address[0]))
        return socket.socket(family, kind, protocol)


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
        """It holds nothing."""
