"""From notifications to webhooks."""

import asyncio

import pytest
from sqlalchemy import update
from standardwebhooks import Webhook
from structlog.testing import capture_logs

from pricewire.core import clock
from pricewire.observers.alerts import notifications, subscriptions
from pricewire.observers.alerts.delivery import queue
from pricewire.observers.alerts.delivery.sender import DeliverySender
from pricewire.runtime.tasks import running
from pricewire.storage.tables import alerts as tables
from tests.observers.rig import KETTLE, OWNER, Receiver, open_rig
from tests.support import eventually


async def log_after(rig, alert, *statuses, attempts=1):
    async def reached():
        log = await rig.deliveries(alert)
        return [delivery.status for delivery in log] == list(statuses) and log[0].attempts >= attempts and log

    return await eventually(reached)


async def test_a_firing_arrives_signed(rig, receiver):
    await rig.read("100.00")
    alert = await rig.alert(below="90.00", notify=[receiver.url])
    await rig.read("80.00")
    (request,) = await receiver.wait_for(1)
    body = Webhook(alert.secret).verify(request.body, request.headers)
    assert body["type"] == "alert.fired"
    assert body["timestamp"].endswith("Z")
    expected = {"url": KETTLE, "price": "80.00", "previous_price": "100.00", "currency": "EUR", "alert_id": alert.id}
    assert body["data"].items() >= expected.items()
    assert body["data"]["unsubscribe_url"].startswith("https://prices.example/unsubscribe/")


async def test_a_retry_has_the_same_id_and_body_and_no_redirect_is_followed(rig, receiver):
    receiver.answers = [307]
    alert = await rig.alert(below="90", notify=[receiver.url])
    await rig.read("80")
    (delivery,) = await log_after(rig, alert, "delivered")
    first, second = receiver.received
    assert (first.path, first.body) == (second.path, second.body)
    assert first.headers["webhook-id"] == second.headers["webhook-id"] == delivery.webhook_id
    assert delivery.attempts == 2


async def test_order_holds_when_a_target_comes_back(rig, receiver):
    receiver.answers = [503]
    alert = await rig.alert(below="90", notify=[receiver.url])
    await rig.read("80")
    await receiver.wait_for(1)
    await rig.read("70")
    await rig.read("60")
    await log_after(rig, alert, *["delivered"] * 3)
    assert [request.json["data"]["price"] for request in receiver.received] == ["80", "80", "70", "60"]


async def test_a_message_that_always_fails_blocks_no_other(tmp_path):
    async with open_rig(tmp_path) as rig:
        await rig.read("80")
        first, second = [
            await rig.alert(below=price, notify=["https://hooks.example/never-sent"]) for price in (90, 95)
        ]
        start = int(clock.now()) + 1
        for seconds in (0, 1, 3, 7):
            now = start + seconds
            (run,) = await rig.database.write(queue.claim_due, now, 10)
            assert run[0].alert_id == first.id
            following = await rig.database.write(queue.finish, run, [queue.DeliveryOutcome("failed", "HTTP 400")], now)
        assert [delivery.alert_id for delivery in following] == [second.id]


async def test_a_dead_target_delays_no_other(rig, receiver):
    alert = await rig.alert(below="90", notify=[f"http://{receiver.address}/hang", receiver.url])
    await rig.read("80")
    await rig.read("70")
    await log_after(rig, alert, "pending", "delivered", "pending", "delivered", attempts=0)
    assert (await rig.deliveries(alert))[0].attempts == 0


async def test_410_switches_a_target_off_until_it_is_named_again(rig, receiver):
    receiver.answers = [410]
    alert = await rig.alert(below="90", notify=[receiver.url])
    await rig.read("80")
    await log_after(rig, alert, "gone")
    await rig.read("70")
    assert await rig.fired() == ["80", "70"]
    assert (await rig.change(alert)).switched_off == alert.notify
    assert (await rig.change(alert, notify=[receiver.url])).switched_off == ()
    await rig.read("60")
    assert [request.json["data"]["price"] for request in await receiver.wait_for(2)] == ["80", "60"]


async def test_gives_up_after_a_day(rig, receiver):
    receiver.answers = [500] * 20
    alert = await rig.alert(below="90", notify=[receiver.url])
    await rig.read("80")
    await log_after(rig, alert, "pending")

    async def given_up():
        await rig.execute(update(tables.deliveries).values(attempts=35))
        return (await rig.deliveries(alert))[0].status == "failed"

    await eventually(given_up)


async def test_pausing_cancels_what_is_waiting(tmp_path):
    async with open_rig(tmp_path) as rig:
        await rig.read("80")
        alert = await rig.alert(below="90", notify=["https://hooks.example/never-sent"])
        await rig.change(alert, paused=True)
        assert [delivery.status for delivery in await rig.deliveries(alert)] == ["cancelled"]


async def test_default_targets_share_one_secret(rig, receiver):
    await rig.alert(below="90")
    defaults = await rig.database.write(subscriptions.set_default_targets, rig.bus, OWNER, [receiver.url])
    await rig.alert(below="85")
    await rig.read("80")
    for request in await receiver.wait_for(2):
        assert Webhook(defaults.secret).verify(request.body, request.headers)["data"]["price"] == "80"


async def test_the_guard_stops_a_webhook_and_the_log_keeps_no_secret(rig):
    async with Receiver("127.0.0.2") as forbidden:
        with capture_logs() as logged:
            alert = await rig.alert(below="90", notify=[f"http://me:hunter2@{forbidden.address}/hunter2?t=hunter2"])
            await rig.read("80")
            (delivery,) = await log_after(rig, alert, "pending")
    assert not forbidden.received
    assert "PRICEWIRE_ALLOW_NETWORKS" in delivery.detail
    assert "hunter2" not in f"{logged} {delivery} {alert}"
    assert alert.secret not in str(logged)


@pytest.mark.parametrize("claimed", [False, True], ids=["queued", "claimed by a process that was killed"])
async def test_deliveries_outlive_their_process(tmp_path, receiver, claimed):
    async with open_rig(tmp_path) as rig:
        await rig.read("80")
        alert = await rig.alert(below="90", notify=[receiver.url])
        if claimed:
            await rig.database.write(queue.claim_due, clock.now(), 1)
            await rig.execute(update(tables.deliveries).values(claimed_until=clock.now() + 0.5))
    async with open_rig(tmp_path) as rig, rig.observing():
        await log_after(rig, alert, "delivered")


async def test_several_dispatchers_send_each_delivery_once_and_in_order(tmp_path, each_database, receiver):
    async with open_rig(tmp_path, **each_database) as rig, open_rig(tmp_path, **each_database) as other:
        await rig.read("80")
        targets = [f"{receiver.url}/{number}" for number in range(3)]
        alerts = [await rig.alert(below=90 + number, notify=targets) for number in range(10)]
        async with running(*(DeliverySender(each.settings, each.database, each.bus).run() for each in (rig, other))):
            await asyncio.gather(*(log_after(rig, alert, *["delivered"] * 3) for alert in alerts))
    for number in range(3):
        arrived = [request.json["data"]["alert_id"] for request in receiver.received if request.path[-1] == str(number)]
        assert arrived == [alert.id for alert in alerts]


async def test_old_notifications_are_pruned_with_their_deliveries(rig, receiver):
    alert = await rig.alert(below="90", notify=[receiver.url])
    await rig.read("80")
    await log_after(rig, alert, "delivered")
    await rig.database.write(notifications.prune_some, clock.now() - 600)
    assert await rig.fired() == ["80"]
    await rig.database.write(notifications.prune_some, clock.now())
    assert await rig.told() == await rig.rows(tables.deliveries.select()) == []


async def test_a_failure_within_a_run_holds_back_the_rest_in_order(rig, receiver):
    receiver.answers = [200, 503]
    await rig.read("100")
    made = [await rig.alert(below=price, notify=[receiver.url]) for price in (91, 92, 93, 94)]
    await rig.read("80")
    for alert in made:
        await log_after(rig, alert, "delivered")
    sent = [request.json["data"]["alert_id"] for request in receiver.received]
    assert (sorted(set(sent)), len(sent), sent[1]) == ([alert.id for alert in made], 5, sent[2])


async def test_a_default_target_that_is_dropped_gets_no_more_tries(tmp_path):
    async with open_rig(tmp_path) as rig:
        await rig.database.write(
            subscriptions.set_default_targets, rig.bus, OWNER, ["https://hooks.example/never-sent"]
        )
        await rig.read("80")
        alert = await rig.alert(below="90")
        await rig.database.write(subscriptions.set_default_targets, rig.bus, OWNER, [])
        assert [delivery.status for delivery in await rig.deliveries(alert)] == ["cancelled"]


async def test_a_waiting_message_goes_to_the_new_target(rig, receiver):
    async with Receiver() as broken:
        broken.answers = [500] * 50
        alert = await rig.alert(below="90", notify=[broken.url])
        await rig.read("80.00")
        await broken.wait_for(1)
        await rig.change(alert, notify=[receiver.url])
        (request,) = await receiver.wait_for(1)
    assert request.json["data"]["price"] == "80.00"
