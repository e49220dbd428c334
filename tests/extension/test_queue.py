import pytest
from playwright.async_api import expect

from tests.support import eventually
from tests.support.scripted import WITHOUT_FETCHER


@pytest.mark.slow
async def test_views_wait_in_a_bounded_queue_that_outlives_the_service_worker(shopper, paired, shops):
    origin, lamp = shops.static.origin, shops.static.url("lamp")
    async with paired(roles=WITHOUT_FETCHER) as (api, relay):
        await shopper.switch_on(origin)
        relay.is_down = True
        page = await shopper.visit(lamp)
        popup = await shopper.popup(page)
        await expect(popup.locator("#queue")).to_contain_text("No Pricewire server answers")
        await expect(popup.locator("#queue")).to_contain_text("1 view is waiting")
        assert await eventually(lambda: shopper.badge(page)) == "!"

        # The server will refuse one of these, which must not hold up the others.
        urls = [f"{origin}/products/{number}" for number in range(210)]
        script = """async ([urls, origin]) => {
            const {enqueue} = await import('../shared/queue.js');
            await Promise.all(urls.map(url => enqueue({type: 'browse', url}, origin)));
        }"""
        await shopper.options.evaluate(script, [[*urls[:100], "ftp://nowhere", *urls[100:]], origin])
        await expect(popup.locator("#queue")).to_contain_text("200 views are waiting")
        await expect(popup.locator("#queue")).to_contain_text("the oldest are dropped")
        await popup.close()

        await shopper.stop_worker()
        relay.is_down = False
        await shopper.options.evaluate("chrome.alarms.create('catch up', {when: Date.now()})")
        assert await eventually(lambda: relay.browsed) == urls[11:]
        await expect(shopper.options.locator("#queue")).to_be_empty()
        assert (await api.get("/v1/status"))["offers"] == 199
        await eventually(lambda: shopper.options.evaluate("chrome.action.getBadgeText({}).then(text => !text)"))
