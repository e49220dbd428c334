from ipaddress import ip_network

import aiohttp
import pytest
from aiohttp import web

from pricewire.net.guard import AddressGuard, AddressRefused, is_allowed


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220:1::1", "::ffff:93.184.216.34", "64:ff9b::808:808"])
def test_public_addresses_are_allowed(address):
    assert is_allowed(address)


@pytest.mark.parametrize(
    "address",
    """127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.64.0.1 198.18.0.1 192.0.0.192 224.0.0.1
    255.255.255.255 168.63.129.16 :: ::1 fe80::1 fd00:ec2::254 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1
    64:ff9b::a00:1 2002:a00:1:: 2001:db8::1 localhost 2130706433""".split(),  # noqa: SIM905
)
def test_all_others_are_not(address):
    assert not is_allowed(address)


def test_an_allowed_network_lets_only_itself_through():
    networks = [ip_network("10.1.0.0/16")]
    assert is_allowed("10.1.2.3", networks)
    assert is_allowed("::ffff:10.1.2.3", networks)
    assert not is_allowed("10.2.0.1", networks)


async def test_the_connector_decides_on_each_address_connected_to():
    asked = []

    async def handle(request):
        asked.append(request.host)
        return web.Response(status=302, headers={"Location": request.query["to"]}) if request.query else web.Response()

    runner = web.ServerRunner(web.Server(handle))
    await runner.setup()
    for host in ("127.0.0.2", "127.0.0.1"):
        await web.TCPSite(runner, host, 0).start()
    allowed, forbidden = (f"{host}:{port}" for host, port in runner.addresses)
    by_name = forbidden.replace("127.0.0.1", "localhost")
    async with aiohttp.ClientSession(connector=AddressGuard([ip_network("127.0.0.2/32")]).connector()) as session:
        assert (await session.get(f"http://{allowed}/")).status == 200
        for url in (f"http://{forbidden}/", f"http://{by_name}/", f"http://{allowed}/?to=http://{forbidden}/"):
            with pytest.raises(AddressRefused, match="PRICEWIRE_ALLOW_NETWORKS"):
                await session.get(url)
    await runner.cleanup()
    assert asked == [allowed, allowed]
