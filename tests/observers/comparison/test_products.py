import asyncio
import random
from itertools import permutations

import pytest
from sqlalchemy import delete, func, insert, select

from pricewire.bus.topics import NOTICES, PRICE_EVENTS
from pricewire.core.errors import BadInput, NotFound
from pricewire.core.messages.notices import OfferDescribed, OffersMerged
from pricewire.core.people import ADMIN_ACTOR
from pricewire.observers.comparison.decisions import join_offers, keep_apart, split_offer
from pricewire.observers.comparison.service import ComparisonObserver
from pricewire.storage.products import product_of
from pricewire.storage.sql import update_rows
from pricewire.storage.tables.ingest import readings
from pricewire.storage.tables.offers import list_entries, merges, offers
from pricewire.storage.tables.products import offer_keys, offer_links, product_offers
from tests.observers.comparison.world import gtin

KETTLE = "Brindlewick Gooseneck Pour-Over Kettle BK-900"


async def merge(world, *offer_ids):
    await join_offers(world.database, world.bus, ADMIN_ACTOR, [world.urls[offer_id] for offer_id in offer_ids])


async def split(world, offer_id):
    await split_offer(world.database, world.bus, ADMIN_ACTOR, world.urls[offer_id])


async def test_offers_join_by_gtin_by_brand_and_mpn_and_by_title(world):
    first = await world.offer("a", KETTLE, gtin=gtin(1), brand="Brindlewick", mpn="BK-900")
    padded = await world.offer("b", "Wasserkocher mit Schwanenhals", gtin="0" + gtin(1))
    by_mpn = await world.offer("c", "Bouilloire", brand="BRINDLEWICK", mpn="bk900")
    by_title = await world.offer("d", "Gooseneck pour-over kettle BK-900, Brindlewick")
    other = await world.offer("e", "Fellwander Canvas Backpack")
    assert await world.product(first) == {first, padded, by_mpn, by_title}
    assert await world.product(other) == {other}


async def test_variants_and_different_gtins_stay_apart(world):
    pairs = [
        ("Pellucid Phone X2 128GB", "Pellucid Phone X2 256GB"),
        ("Lumora Arc Desk Lamp Black", "Lumora Arc Desk Lamp White"),
        ("Fizzco Cola 6 x 330 ml", "Fizzco Cola 24 x 330 ml"),
        ("Tactiq K75 Keyboard", "Tactiq K75 Keyboard Refurbished"),
    ]
    ids = [await world.offer(shop, title) for pair in pairs for shop, title in zip("ab", pair, strict=True)]
    ids += [await world.offer("a", KETTLE, gtin=gtin(1)), await world.offer("b", KETTLE, gtin=gtin(2))]
    assert [await world.product(offer_id) for offer_id in ids] == [{offer_id} for offer_id in ids]


async def test_an_offer_without_a_gtin_does_not_bridge_two_gtins(world):
    one, other = await world.offer("a", KETTLE, gtin=gtin(1)), await world.offer("b", KETTLE, gtin=gtin(2))
    plain = await world.offer("c", KETTLE)
    assert await world.product(plain) in ({one, plain}, {other, plain})


async def test_within_a_shop_only_identifiers_join(world):
    first, same_title = await world.offer("a", KETTLE, gtin=gtin(1)), await world.offer("a", KETTLE)
    same_gtin = await world.offer("a", KETTLE, gtin=gtin(1))
    assert await world.product(first) == {first, same_gtin}
    assert await world.product(same_title) == {same_title}


async def test_an_in_store_barcode_joins_nothing_across_shops(world):
    cheese, again, hose = [
        await world.offer(shop, title, gtin="2001234567893")
        for shop, title in zip("aab", ["Cheddar", "Cheddar", "Garden hose"], strict=True)
    ]
    assert (await world.product(cheese), await world.product(hose)) == ({cheese, again}, {hose})


async def test_the_variants_of_a_page_stay_apart_under_their_parent_s_identifiers(world):
    async def variant(query, title, sku="DESK"):
        offer_id = await world.unread("a", url=f"https://a.test/desk{query}")
        await world.read(offer_id, title, gtin=gtin(1), brand="Norrby", mpn="D-100", sku=sku)
        return offer_id

    oak, default = await variant("?wood=oak", "Desk – Oak"), await variant("", "Desk – Oak")
    others = [
        await variant("?wood=teak", "Desk – Teak"),
        await variant("?wood=3", "Desk – Oak", "DESK-3"),
        await variant("-ash", "Desk – Ash"),
    ]
    assert await world.product(oak) == {oak, default}
    assert [await world.product(one) for one in others] == [{one} for one in others]
    assert await world.suggestions() == []


async def test_each_size_is_compared_with_its_own_in_any_order_of_arrival(world):
    listings = [("a", "Jug – 6 Cup"), ("a", "Jug – 8 Cup"), ("b", "8-cup glass jug"), ("c", "Jug")]
    for number, order in enumerate(list(permutations(listings))[::5], 1):
        ids = {title: await world.offer(f"{shop}{number}", title, gtin=gtin(number)) for shop, title in order}
        products = {frozenset(await world.product(offer_id)) for offer_id in ids.values()}
        expected = [{ids["Jug – 6 Cup"]}, {ids["Jug – 8 Cup"], ids["8-cup glass jug"]}, {ids["Jug"]}]
        assert products == set(map(frozenset, expected)), order


async def test_one_of_three_with_a_gtin_is_split_off(world):
    first, second, third = [await world.offer(shop, KETTLE, gtin=gtin(1)) for shop in "abc"]
    await split(world, second)
    assert (await world.product(first), await world.product(second)) == ({first, third}, {second})


async def test_any_sequence_of_joins_splits_and_rejections(world):
    """Each decision takes effect, lasts until a later one reverses it, and breaks up no other product."""
    chance = random.Random(4)
    ids = [await world.offer(f"s{n}", ["Kettle", "Lamp", "Tent"][n % 3], gtin=gtin(n % 3)) for n in range(8)]

    def products(connection):
        return {offer_id: product_of(connection, offer_id) for offer_id in ids}

    after, apart = await world.database.read(products), set()
    for step in range(80):
        before, (one, other) = after, chance.sample(ids, 2)
        action = chance.choice(["join", "join", "split", "reject", "match again"])
        if action == "join":
            await merge(world, one, other)
        elif action == "split":
            await split(world, one)
        elif action == "reject":
            await keep_apart(world.database, world.bus, ADMIN_ACTOR, world.urls[one], world.urls[other])
        else:
            await world.comparison.handle_notices([OfferDescribed(offer_id=one)])
        after = await world.database.read(products)

        together = [product for product in before.values() if one not in product]
        if action == "join":
            together.append(joined := before[one] | before[other])
            apart = {pair for pair in apart if not joined.issuperset(pair)}
        elif action == "split":
            together.append(before[one] - {one})
            apart |= {(one, member) for member in before[one] - {one}}
        elif action == "reject":
            apart.add((one, other))
        if action == "match again" or (action == "reject" and other not in before[one]):
            together.append(before[one])
        assert all(members <= after[member] for members in together for member in members), (step, action)
        assert not any(b in after[a] for a, b in apart), (step, action)


async def test_a_match_is_found_behind_a_shops_many_look_alikes(world):
    events = [await world.store(await world.unread("a"), f"Acme Steel Widget W{n}00") for n in range(10, 70)]
    await world.publish(PRICE_EVENTS, *events)
    elsewhere = await world.offer("b", "Acme Steel Widget W6500")
    assert await world.product(elsewhere) == {elsewhere, events[55].offer_id}


async def test_one_gtin_on_all_of_a_shops_offers_is_a_placeholder(world):
    events = [await world.store(await world.unread("a"), f"Product {n}", gtin=gtin(7)) for n in range(15)]
    await world.publish(PRICE_EVENTS, *events)
    assert await world.product(events[0].offer_id) == {events[0].offer_id}


async def test_also_joins_at_once_and_parts_on_a_conflict(world):
    hub, second, third = [await world.unread(shop) for shop in "abc"]
    await world.link(hub, second, third)
    assert await world.product(hub) == {hub, second, third}
    await world.read(second, "Kettle", gtin=gtin(1))
    await world.read(third, "Something in another colour, red")
    assert await world.product(hub) == {hub, second, third}
    await world.read(hub, "Kettle", gtin=gtin(2))
    assert second not in await world.product(hub)
    assert len(await world.product(third)) == 2
    await world.link(hub, second)
    assert second not in await world.product(hub)


async def test_own_skus_join_despite_identifiers_until_they_differ(world):
    one, other = await world.unread("a", own_sku="K1"), await world.unread("b", own_sku="K1")
    await world.link(one, other, by="own_sku")
    await world.read(one, "Kettle", gtin=gtin(1))
    await world.read(other, "Kettle", gtin=gtin(2))
    assert await world.product(one) == {one, other}
    await world.database.write(update_rows, list_entries, [{"person": "admin", "offer_id": other, "own_sku": "K2"}])
    await world.link(other, by="own_sku")
    assert await world.product(one) == {one}


async def test_an_offer_whose_identifiers_change_is_matched_again(world):
    kettle, lamp = await world.offer("a", KETTLE, gtin=gtin(1)), await world.offer("a", "Lumora Lamp", gtin=gtin(2))
    changing = await world.offer("b", KETTLE, gtin=gtin(1))
    await world.describe(changing, title="Lampe de bureau", gtin=gtin(2))
    assert await world.product(kettle) == {kettle}
    assert await world.product(lamp) == {lamp, changing}
    assert (await world.search("kettle"), await world.search("lampe")) == ([kettle], [changing])


async def test_a_split_is_kept_and_leaves_the_rest_together(world):
    hub = await world.offer("a", KETTLE, gtin=gtin(1))
    second, third = await world.offer("b", "Lamp"), await world.offer("c", "Backpack")
    await world.link(hub, second)
    await world.link(hub, third)
    await split(world, hub)
    assert await world.product(second) == {second, third}
    newcomer = await world.offer("d", KETTLE, gtin=gtin(1))
    await world.link(newcomer, second, hub)
    await world.describe(hub, title=KETTLE + " ")
    assert await world.product(hub) == {hub, newcomer}
    await merge(world, third, hub)
    assert await world.product(hub) == {hub, second, third, newcomer}


async def test_a_merge_is_kept_and_both_sides_go_on_growing(world):
    one, other = await world.offer("a", KETTLE, gtin=gtin(1)), await world.offer("b", "Kettle, new box", gtin=gtin(2))
    await merge(world, one, other)
    await world.describe(other, title="Quite another name")
    newcomer = await world.offer("c", "Bouilloire", gtin=gtin(2))
    assert await world.product(one) == {one, other, newcomer}
    with pytest.raises(BadInput, match="same offer"):
        await merge(world, one, one)
    with pytest.raises(NotFound):
        await split_offer(world.database, world.bus, ADMIN_ACTOR, "https://a.test/unknown")


async def test_a_doubtful_pair_is_suggested_until_a_person_decides(world):
    def pair(number):
        return [world.offer(shop, f"Fizzco Cola {size}", gtin=gtin(number)) for shop, size in sizes[number]]

    sizes = {1: [("a", "330 ml"), ("b", "500 ml")], 2: [("c", "1 l"), ("d", "2 l")]}
    (a, b), (c, d) = [[await offer for offer in pair(number)] for number in sizes]
    assert await world.product(a) == {a}
    assert await world.suggestions() == [(a, b), (c, d)]
    assert await world.suggestions(d) == [(d, c)]
    await merge(world, a, b)
    await keep_apart(world.database, world.bus, ADMIN_ACTOR, world.urls[c], world.urls[d])
    await world.describe(c, title="Fizzco Cola, 1 l")
    await world.link(c, d)
    assert await world.suggestions() == []
    assert (await world.product(a), await world.product(c)) == ({a, b}, {c})


async def test_what_was_said_of_an_offer_passes_to_the_one_it_turns_out_to_be(world):
    gone, friend, survivor = [
        await world.offer(shop, title) for shop, title in zip("aba", [KETTLE, "Lamp", "Pot"], strict=True)
    ]
    await merge(world, gone, friend)

    def absorb(connection):
        connection.execute(insert(merges).values(merged_id=gone, offer_id=survivor))
        connection.execute(delete(offers).where(offers.c.id == gone))
        connection.execute(delete(readings).where(readings.c.offer_id == gone))

    await world.database.write(absorb)
    await world.publish(NOTICES, *[OffersMerged(offer_id=survivor, merged_id=gone)] * 2)
    assert await world.product(friend) == {friend, survivor}
    assert await world.search("kettle") == []
    keys = select(func.count()).where(offer_keys.c.offer_id == gone)
    assert await world.database.read(lambda db: db.scalar(keys)) == 0


async def test_messages_seen_again_change_nothing(world):
    def state(connection):
        return [set(connection.execute(select(table))) for table in (product_offers, offer_links, offer_keys)]

    for shop, price in zip("abc", ["30", "20", "25"], strict=True):
        await world.offer(shop, KETTLE, price, gtin=gtin(1))
    before = await world.database.read(state)
    await world.publish(PRICE_EVENTS, *[event for event in world.events if event not in world.cheapest_events])
    assert await world.database.read(state) == before
    assert len(world.cheapest_events) == 1


async def test_observers_that_work_at_once_agree(world):
    events = [await world.store(await world.unread(f"s{n}"), KETTLE, gtin=gtin(n % 2)) for n in range(12)]
    observers = [ComparisonObserver(world.settings, world.database, world.bus) for _ in events]
    await asyncio.gather(*(one.handle_events([event]) for one, event in zip(observers, events, strict=True)))
    ids = [event.offer_id for event in events]
    assert (await world.product(ids[0]), await world.product(ids[1])) == (set(ids[::2]), set(ids[1::2]))
