"""A real process, killed and stopped."""

import pytest
from standardwebhooks import Webhook

from tests.observers.rig import Receiver
from tests.support.server import pricewire_process

PAGE = """<title>Kettle</title><script type="application/ld+json">{"@type": "Product", "name": "Kettle", "offers":
{"@type": "Offer", "price": "80.00", "priceCurrency": "EUR"}}</script><h1>Kettle</h1><p class="price">€80.00</p>"""


@pytest.mark.slow
async def test_a_delivery_cut_off_by_sigkill_is_repeated_and_an_open_feed_holds_up_no_stop(home, receiver):
    async with Receiver(page=PAGE) as shop:
        async with pricewire_process(home) as api:
            body = {"url": shop.url, "below": "90.00", "notify": [f"http://{receiver.address}/hang"]}
            alert = await api.post("/v1/alerts", body)
            await receiver.wait_for(1)
            api.process.kill()
        async with pricewire_process(home) as api:
            first, second = await receiver.wait_for(2)
            async with api.session.get(
                f"{api.address}/v1/feed", headers={"Authorization": f"Bearer {api.key}"}
            ) as feed:
                api.process.terminate()
                await feed.read()  # raises if the stream is cut off rather than ended
                assert await api.process.wait() == 0
    assert first.headers["webhook-id"] == second.headers["webhook-id"]
    assert Webhook(alert["secret"]).verify(second.body, second.headers)["data"]["price"] == "80.00"
    log = (home / "serve.log").read_text()
    assert log.count("alert fired") == 1
    assert alert["secret"] not in log
