"""From events, notices and time to notifications."""

from decimal import Decimal

import pytest
from sqlalchemy import delete, insert, update

from pricewire.bus.topics import NOTICES, PRICE_EVENTS
from pricewire.core import clock
from pricewire.core.alerts import NewAlert
from pricewire.core.clock import DAY, HOUR
from pricewire.core.errors import BadInput
from pricewire.core.messages.notices import OffersMerged, OffersTagged
from pricewire.core.messages.prices import CHEAPEST_CHANGED
from pricewire.observers.alerts import scheduled, subscriptions
from pricewire.observers.alerts.imports import ImportedAlert, import_alerts
from pricewire.observers.alerts.service import AlertObserver
from pricewire.observers.comparison.rates import ExchangeRates, store_rates
from pricewire.storage.tables.ingest import history
from pricewire.storage.tables.offers import list_tags, merges, offers
from pricewire.storage.tables.people import people
from pricewire.storage.tables.products import product_offers
from tests.observers.rig import KETTLE, OWNER, open_rig
from tests.support import eventually

ELSEWHERE = "https://b.example/kettle"
LAMP = "https://a.example/lamp"


async def join(rig, *urls):
    for url in urls:
        await rig.execute(insert(product_offers).values(offer_id=await rig.offer(url), product_id=1))


async def tag(rig, *urls):
    offer_ids = [await rig.offer(url) for url in urls]
    await rig.execute(delete(list_tags))
    await rig.execute(
        insert(list_tags).values(
            [{"person": OWNER, "offer_id": one, "folded": "home", "tag": "Home"} for one in offer_ids]
        )
    )
    await rig.bus.publish(NOTICES, [OffersTagged(offer_ids=[await rig.offer(KETTLE), await rig.offer(LAMP)])])
    await rig.settle()


def listed(notification):
    return [(offer["url"], offer["price"]) for offer in notification.data["offers"]]


async def test_a_message_gives_product_prices_shop_link_and_history(rig):
    await rig.read("120.00", ago=9 * DAY)
    await rig.read("100.00", ago=DAY)
    await rig.alert(below="90.00", name="For the office")
    await rig.read("80.00")
    (fired,) = await rig.told()
    assert fired.title == "Kettle is now €80.00"
    assert fired.text.splitlines() == [
        "Kettle",
        "€80.00 at a.example, was €100.00 (-20.0%)",
        "The lowest price seen in 90 days; the low was €100.00.",
        KETTLE,
        "Your alert: For the office, below 90.00",
    ]


async def test_repeats_and_rewinds_fire_nothing_again(rig):
    await rig.alert(below="90")
    events = [await rig.read(price) for price in ("100", "80", "100", "85")]
    assert await rig.fired() == ["80", "85"]
    await rig.bus.publish(PRICE_EVENTS, events[::-1])
    await rig.bus.rewind("observer.alerts", 0)
    assert await rig.fired() == ["80", "85"]


async def test_a_late_observer_fires_for_what_came_after_the_alert_and_nothing_before(tmp_path):
    async with open_rig(tmp_path) as rig:
        for price in ("70", "100"):
            await rig.read(price)
        await rig.alert(below="90")
        await rig.alert(shop="a.example", below="75")
        for price in ("80", "100"):
            await rig.read(price)
        async with rig.observing():
            assert await rig.fired() == ["80"]


async def test_fires_once_at_creation_if_it_already_holds(rig):
    event = await rig.read("80")
    await rig.alert(below="90")
    await rig.bus.publish(PRICE_EVENTS, [event])
    assert await rig.fired() == ["80"]


@pytest.mark.parametrize("doubt", ["failed", "old"])
async def test_a_doubtful_price_is_checked_again_before_anyone_is_told(rig, doubt):
    await rig.read("80", ago=3 * HOUR if doubt == "old" else 0)
    if doubt == "failed":
        await rig.fail()
    await rig.alert(below="90")
    await rig.pass_time(5)
    assert await rig.fired() == []
    assert [recheck.offer_id for recheck in await rig.commands("recheck")] == [await rig.offer()]
    await rig.recover()
    await rig.pass_time(1000)
    assert await rig.fired() == ["80"]


async def test_a_drop_held_by_the_cool_down_fires_when_it_ends(rig):
    await rig.alert(below="90", cooldown=600)
    for price in ("85", "95", "84", "95", "80"):
        await rig.read(price)
    await rig.pass_time(300)
    assert await rig.fired() == ["85"]
    await rig.pass_time(600)
    assert await rig.fired() == ["85", "80"]


async def test_the_end_of_a_cool_down_wakes_the_observer(rig):
    await rig.alert(below="90", cooldown=0.3)
    await rig.read("85")
    await rig.read("80")

    async def twice():
        return await rig.fired() == ["85", "80"]

    await eventually(twice)


async def test_lowest_in_days_counts_only_what_could_be_bought_in_the_window(rig):
    await rig.read("50", ago=60 * DAY)
    await rig.read("90", ago=40 * DAY)  # still in force when the window opens
    await rig.read("9", ago=20 * DAY)
    await rig.read("60", ago=10 * DAY, stock="out_of_stock")
    await rig.read("100", ago=5 * DAY)
    await rig.execute(update(history).where(history.c.price == Decimal(9)).values(struck=True))
    await rig.alert(lowest_in_days=30)
    for price in ("95", "90", "89", "92", "89", "88"):
        await rig.read(price)
    assert await rig.fired() == ["89", "88"]


async def test_pausing_silences_and_resuming_looks_at_the_present(rig):
    alert = await rig.alert(below="90")
    await rig.change(alert, paused=True)
    assert await rig.demand() == {await rig.offer(): (0, None)}
    for price in ("70", "80"):
        await rig.read(price)
    assert await rig.fired() == []
    await rig.change(alert, paused=False)
    await rig.change(alert, name="Renamed")
    assert await rig.fired() == ["80"]
    await rig.change(alert, below="85")
    assert await rig.fired() == ["80", "80"]


async def test_a_revoked_key_is_told_nothing(rig):
    await rig.alert(below="90")
    await rig.execute(insert(people).values(id=OWNER, name="", created_at=0, suspended=True))
    offer_id = (await rig.read("80")).offer_id
    assert await rig.fired() == []
    await AlertObserver(rig.settings, rig.database, rig.bus).pause_revoked()
    assert await rig.demand() == {offer_id: (0, None)}


async def test_the_scheduler_hears_the_count_and_the_nearest_threshold(rig):
    offer_id = (await rig.read("100")).offer_id
    await rig.alert(below="70")
    nearer = await rig.alert(drop_percent="10")
    assert await rig.demand() == {offer_id: (2, 90)}
    await rig.read("80")
    assert await rig.demand() == {offer_id: (2, 72)}
    await rig.database.write(subscriptions.delete_alert, rig.bus, OWNER, nearer.id)
    assert await rig.demand() == {offer_id: (1, 70)}


async def test_importing_an_alert_twice_makes_one(rig):
    await rig.offer()
    made = [
        await rig.database.write(import_alerts, rig.bus, OWNER, [ImportedAlert(1, NewAlert(url=KETTLE, below=price))])
        for price in ("90", "90.00", "80")
    ]
    assert made == [True, False, True]


async def test_an_alert_follows_its_offer_through_a_merge(rig):
    await rig.alert(below="90")
    merged_id, offer_id = await rig.offer(), (await rig.read("80", ELSEWHERE)).offer_id
    await rig.execute(insert(merges).values(merged_id=merged_id, offer_id=offer_id))
    await rig.bus.publish(NOTICES, [OffersMerged(offer_id=offer_id, merged_id=merged_id)] * 2)
    assert await rig.fired() == ["80"]
    await rig.read("75", ELSEWHERE)
    assert await rig.fired() == ["80", "75"]
    assert (await rig.demand())[offer_id] == (1, 75)


async def test_a_product_alert_follows_the_cheapest_shop(rig):
    await rig.read("100")
    await rig.read("110", ELSEWHERE)
    await rig.read("50", LAMP, currency="USD")
    await join(rig, KETTLE, ELSEWHERE, LAMP)
    await rig.alert(below="90", any_shop=True)
    assert list((await rig.demand()).values()) == [(1, 90), (1, 90), (1, None)]  # no rate for the last
    for price, url, stock in [("60", ELSEWHERE, "out_of_stock"), ("85", ELSEWHERE, None), ("88", KETTLE, None)]:
        await rig.read(price, url, stock=stock)
        await rig.settle()
    (fired,) = await rig.told()
    assert (fired.data["url"], fired.data["price"], fired.data["previous_price"]) == (ELSEWHERE, "85", "100")


async def test_a_product_alert_follows_joins_and_splits(rig):
    await rig.read("100")
    cheaper = await rig.read("80", ELSEWHERE)
    await rig.alert(below="90", any_shop=True)
    await rig.settle()
    await join(rig, KETTLE, ELSEWHERE)
    await rig.bus.publish(PRICE_EVENTS, [cheaper.model_copy(update={"type": CHEAPEST_CHANGED})])
    assert await rig.fired() == ["80"]
    assert (await rig.demand())[cheaper.offer_id] == (1, 80)
    await rig.execute(delete(product_offers))
    await AlertObserver(rig.settings, rig.database, rig.bus).follow_products()
    assert (await rig.demand())[cheaper.offer_id] == (0, None)


async def test_a_product_whose_best_price_has_not_moved_is_at_no_new_low(rig):
    await rig.read("80", ago=60 * DAY)
    await rig.read("100", ELSEWHERE, ago=60 * DAY)
    await rig.recover()
    await join(rig, KETTLE, ELSEWHERE)
    await rig.alert(lowest_in_days=30, any_shop=True)
    for price in ("90", "79"):
        await rig.read(price, ELSEWHERE)
        await rig.settle()
    assert await rig.fired() == ["79"]


async def test_a_failing_shop_is_no_rise_of_its_product(rig):
    await rig.read("80")
    await rig.read("100", ELSEWHERE)
    await join(rig, KETTLE, ELSEWHERE)
    await rig.alert(rise=True, any_shop=True)
    await rig.fail()
    await rig.read("99", ELSEWHERE)
    assert await rig.fired() == []


async def test_a_tag_alert_follows_the_tag(rig):
    await rig.read("100")
    lamp = await rig.read("40", LAMP)
    await tag(rig, KETTLE)
    await rig.alert(tag="home", drop_percent="10")
    await rig.read("30", LAMP)
    await rig.read("90")
    await tag(rig, LAMP)
    await rig.read("70")
    await rig.read("27", LAMP)
    assert await rig.fired() == ["90", "27"]
    assert {offer_id: count for offer_id, (count, _) in (await rig.demand()).items()} == {1: 0, lamp.offer_id: 1}


async def test_a_tag_alert_keeps_its_memory_through_a_pause_and_catches_up_with_the_tag(rig):
    await rig.read("100")
    await rig.read("40", LAMP)
    await tag(rig, KETTLE, LAMP)
    alert = await rig.alert(tag="home", drop_percent="10")
    await rig.change(alert, paused=True)
    await tag(rig, KETTLE)
    await rig.read("80")
    await rig.change(alert, paused=False)
    await rig.read("20", LAMP)
    (digest,) = await eventually(rig.told)
    assert listed(digest) == [(KETTLE, "80")]


async def test_a_large_shop_is_surveyed_and_what_already_holds_makes_one_message(rig):
    await rig.read("80")
    unread = [{"url": f"https://a.example/{number}", "shop": "a.example", "created_at": 0} for number in range(600)]
    await rig.execute(insert(offers).values(unread))
    await rig.read("40", LAMP)
    await rig.read("10", ELSEWHERE)
    await rig.alert(shop="A.example", below="90")
    (digest,) = await eventually(rig.told)
    assert (digest.type, listed(digest)) == ("alert.digest", [(KETTLE, "80"), (LAMP, "40")])
    await rig.read("5", "https://a.example/new")
    assert (await rig.told())[-1].data["url"] == "https://a.example/new"
    assert await rig.demand() == {}


async def test_a_shop_alert_tells_only_of_stock_that_came_back(rig):
    await rig.read("80")
    await rig.read("40", LAMP, stock="out_of_stock")
    await rig.alert(shop="a.example", back_in_stock=True)
    await rig.read("41", LAMP)
    assert [notification.title for notification in await rig.told()] == ["Kettle is back in stock"]


@pytest.mark.parametrize("back_to", ["40", "39"])
async def test_a_daily_digest_tells_the_days_moves_that_still_stand(rig, back_to):
    await rig.read("100")
    await rig.read("40", LAMP)
    await rig.alert(shop="a.example", drop_percent="10", digest=True)
    for price, url in [("90", KETTLE), ("30", LAMP), ("80", KETTLE), (back_to, LAMP)]:
        await rig.read(price, url)
    await rig.pass_time(23 * HOUR)
    assert await rig.told() == []
    await rig.pass_time(DAY)
    await rig.pass_time(2 * DAY)
    (digest,) = await rig.told()
    assert listed(digest) == [(KETTLE, "80")]
    assert "€80.00 at a.example, was €100.00" in digest.text


async def test_an_unreadable_offer_is_told_of_once_for_each_spell(rig):
    async def sweep():
        await rig.database.write(scheduled.notify_unreadable, rig.bus, clock.now(), DAY)
        return [notification.title for notification in await rig.told()]

    await rig.read("100")
    await rig.alert(below="90")
    await rig.fail(ago=HOUR)
    assert await sweep() == []
    await rig.fail(ago=3 * DAY)
    assert await sweep() == await sweep() == ["Kettle cannot be read"]
    await rig.fail(ago=2 * DAY)
    assert len(await sweep()) == 2


async def test_an_imported_stock_watch_tells_only_of_a_return(rig):
    await rig.read("100")
    await rig.database.write(
        import_alerts, rig.bus, OWNER, [ImportedAlert(1, NewAlert(url=KETTLE, back_in_stock=True))]
    )
    await rig.read("99")
    assert await rig.fired() == []
    await rig.read("99", stock="out_of_stock")
    await rig.read("98")
    assert await rig.fired() == ["98"]


async def test_back_in_stock_waits_for_a_return_and_starts_no_cooldown_before(rig):
    await rig.read("100.00")
    await rig.alert(back_in_stock=True, cooldown=HOUR)
    assert await rig.told() == []
    await rig.read("100.00", stock="out_of_stock")
    await rig.read("95.00")
    assert await rig.fired() == ["95.00"]


async def test_a_changed_percentage_counts_from_the_same_price(rig):
    await rig.read("100.00")
    alert = await rig.alert(drop_percent="30")
    await rig.read("85.00")
    await rig.settle()
    await rig.change(alert, drop_percent="20")
    await rig.read("79.00")
    assert await rig.fired() == ["79.00"]


async def test_a_revoked_keys_alert_cannot_be_resumed(rig):
    alert = await rig.alert(below="90")
    await rig.change(alert, paused=True)
    await rig.execute(insert(people).values(id=OWNER, name="", created_at=0, suspended=True))
    with pytest.raises(BadInput, match="revoked"):
        await rig.change(alert, paused=False)


async def test_a_product_alert_converts_as_comparison_does(rig):
    await rig.database.write(store_rates, ExchangeRates(rates={"EUR": 1, "USD": 2}))
    await rig.read("100.00")
    await rig.read("190.00", ELSEWHERE, currency="USD")
    await join(rig, KETTLE, ELSEWHERE)
    await rig.alert(any_shop=True, below="90")
    await rig.read("160.00", ELSEWHERE, currency="USD")
    (fired,) = await rig.told()
    assert (fired.data["price"], fired.data["currency"], fired.data["converted"]["price"]) == ("160.00", "USD", "80.00")


@pytest.mark.parametrize("is_blocked", [True, False])
async def test_an_offer_without_a_recent_check_fires_no_product_alert(rig, is_blocked):
    await rig.read("100.00")
    await rig.read("50.00", ELSEWHERE, ago=0 if is_blocked else 60 * DAY)
    if is_blocked:
        await rig.fail(ELSEWHERE)
    await join(rig, KETTLE, ELSEWHERE)
    await rig.alert(any_shop=True, below="90")
    await rig.read("85.00")
    assert await rig.fired() == ["85.00"]
