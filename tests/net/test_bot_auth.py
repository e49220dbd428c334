import asyncio
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.fetcher.bulk.shops import TakingIds

HERE = Path(__file__).parent
DIRECTORY = "/.well-known/http-message-signatures-directory"


async def requests_of_a_check(api):
    """Those of the plain client and of the browser."""
    shop, sent = TakingIds(1), []
    answer = shop.handle

    async def recording(request):
        sent.append({"url": str(request.url), "headers": {k.lower(): v for k, v in request.headers.items()}})
        return await answer(request)

    shop.handle = recording
    async with shop.open():
        assert (await api.fresh_price(shop.url(1)))["via"] == "browser"
    return sent


@pytest.mark.skipif(not shutil.which("npm"), reason="needs Node.js")
async def test_an_independent_library_verifies_every_request(pricewire, tmp_path):
    shutil.copy(HERE / "verify_bot_auth.mjs", tmp_path)
    install = ["npm", "install", "--prefer-offline", "--ignore-scripts", "--no-audit", f"--prefix={tmp_path}"]
    await asyncio.to_thread(subprocess.run, [*install, "web-bot-auth@0.1.3"], check=True, capture_output=True)
    async with pricewire(public_url="https://prices.example/") as api:
        sent = await requests_of_a_check(api)
    async with pricewire(public_url="https://prices.example/") as api:
        directory = await api.with_key(None).request("GET", DIRECTORY)
    assert directory.headers["Content-Type"] == "application/http-message-signatures-directory+json"
    assert directory.headers["Signature-Input"].startswith('sig1=("@authority";req)')
    assert directory.body["keys"][0].keys() == {"kty", "crv", "x", "kid"}
    assert {request["headers"]["signature-agent"] for request in sent} == {'"https://prices.example"'}
    assert any("sec-fetch-mode" in request["headers"] for request in sent)

    moved = sent[0] | {"url": "https://other.example/"}
    given = json.dumps({"directory": directory.body, "requests": [*sent, moved]})
    verdicts = subprocess.check_output(["node", "verify_bot_auth.mjs"], input=given, text=True, cwd=tmp_path)
    assert json.loads(verdicts) == [True] * len(sent) + [False]


async def test_nothing_is_signed_without_a_public_https_address(pricewire):
    async with pricewire(public_url="http://prices.example") as api:
        assert not any("signature" in request["headers"] for request in await requests_of_a_check(api))
