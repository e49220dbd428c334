"""Editing alerts, their targets, and e-mail through a real SMTP server over TLS."""

import re
from email import message_from_bytes
from email.policy import default
from urllib.parse import urlsplit

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from pricewire.core.target_lists import split_targets
from pricewire.observers.alerts.delivery.targets import readable_target
from tests.observers.rig import Receiver
from tests.support import eventually
from tests.support.scripted import reading
from tests.support.server import free_port
from tests.support.tls import server_context

A = "http://127.0.0.1:1/a"


@pytest.fixture(params=["smtps", "smtp"])
def mail_server(request, tmp_path, monkeypatch):
    class Inbox(list):
        async def handle_DATA(self, _server, _session, envelope):
            self.append(message_from_bytes(envelope.content, policy=default))
            return "250 OK"

    def authenticate(_server, _session, _envelope, _mechanism, given):
        return AuthResult(success=(given.login, given.password) == (b"prices@home.example", b"p/w"), handled=False)

    inbox, tls = Inbox(), server_context(tmp_path)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "issuer.pem"))
    mode = (
        {"ssl_context": tls, "auth_require_tls": False}
        if request.param == "smtps"
        else {"tls_context": tls, "require_starttls": True}
    )
    server = Controller(inbox, "127.0.0.1", free_port(), authenticator=authenticate, auth_required=True, **mode)
    server.start()
    inbox.url = f"{request.param}://prices%40home.example:p%2Fw@127.0.0.1:{server.port}"
    yield inbox
    server.stop()


@pytest.mark.filterwarnings("ignore:Requiring AUTH", "ignore:Session.login_data")
async def test_an_address_gets_alerts_only_once_it_is_confirmed(pricewire, mail_server, shops):
    async with pricewire(smtp_url=mail_server.url, browser_pages=0) as admin:
        ann = admin.with_key(await admin.new_key("subscriber"))
        await ann.fresh_price(url := shops.static.url("kettle"))
        alert = await ann.post("/v1/alerts", {"url": url, "below": "900", "notify": ["ann@home.example"]})
        assert alert["notify"] == ["ann@home.example"] and "not confirmed" in alert["problems"][0]

        async def was_tried():
            return (await ann.get("/v1/alerts/1/deliveries"))["deliveries"][0]["attempts"]

        await eventually(was_tried)
        (asking,) = mail_server
        link = urlsplit(re.search(r"http\S+", asking.get_content())[0]).path
        await ann.with_key(None).get(link)
        assert (await ann.get("/v1/alerts/1"))["problems"]
        await ann.with_key(None).post(link)
        (told,) = await eventually(lambda: mail_server[1:])
        assert (told["To"], told["Subject"].endswith("is now $74.50")) == ("ann@home.example", True)
        await ann.with_key(None).post(urlsplit(told["List-Unsubscribe"].strip("<>")).path)
        assert "unsubscribe link" in (await ann.get("/v1/alerts/1"))["problems"][0]

        strangers = [f"{number}@home.example" for number in range(9)]
        assert (await ann.request("PUT", "/v1/alerts/defaults", {"notify": strangers})).status == 429
        assert len(mail_server) == 2 + 5
    async with pricewire(smtp_url=mail_server.url.replace("p%2Fw", "wrong"), roles=()) as admin:
        refused = await admin.request("PUT", "/v1/alerts/defaults", {"notify": ["bob@home.example"]})
        assert "refused the user name or password" in refused.body["detail"]


async def test_an_alert_is_made_once_snoozed_and_its_failed_message_sent_again(scripted):
    async with scripted() as (api, fetcher), Receiver() as receiver:
        await fetcher.check(A, reading("30"))
        wanted = {"url": A, "below": "25", "notify": [f"{receiver.url}/a1b2c3,{receiver.url}?key=1"]}
        made, again = [
            await api.post("/v1/alerts", wanted | more) for more in ({}, {"below": "25.00", "currency": "EUR"})
        ]
        assert (len(made["notify"]), again["id"], again["existed"]) == (2, made["id"], True)
        shown = [one["address"] for one in (await api.get("/v1/alerts/1/targets"))["targets"]]
        assert shown == [f"{receiver.url}/…", f"{receiver.url}?…"]

        await api.call("PATCH", "/v1/alerts/1", {"snooze": 3600, "notify": made["notify"][:1]})
        await fetcher.check(A, reading("20"))
        assert (await api.get("/v1/notifications"))["notifications"] == []
        receiver.answers.append(410)
        await api.call("PATCH", "/v1/alerts/1", {"snooze": 0})

        async def problems():
            return (await api.get("/v1/alerts/1"))["problems"]

        assert "switched off" in (await eventually(problems))[0]
        (sent,) = (await api.post("/v1/alerts/1/deliveries/1/resend"))["deliveries"]
        assert (sent["status"], [one.path for one in receiver.received]) == ("delivered", ["/hook/a1b2c3"] * 2)
        await api.call("PATCH", "/v1/shops/127.0.0.1:1", {"paused": True})
        assert await problems() == ["The shop 127.0.0.1:1 is paused, so nothing is checked there."]


@pytest.mark.parametrize(
    ("typed", "targets"),
    [
        ("ntfy://a,ntfy://b", "ntfy://a|ntfy://b"),
        ("a@b.example; mailto:c@d.example,", "a@b.example|c@d.example"),
        ("a@b.example,ntfy://a,c@d.example", "a@b.example|ntfy://a|c@d.example"),
        ("mailto://u:p@b.example?to=a@b.example,c@d.example", "mailto://u:p@b.example?to=a@b.example,c@d.example"),
        ("https://b.example/hook?ids=1,2, a@b.example", "https://b.example/hook?ids=1,2|a@b.example"),
    ],
)
def test_targets_are_told_apart(typed, targets):
    assert split_targets([typed]) == targets.split("|")


def test_a_readable_target_has_no_secret():
    readable = {
        "tgram://123456:AAbbCC/42": "tgram://…/…",
        "ntfy://ann:hunter2@ntfy.example/deals-7": "ntfy://…@ntfy.example/deals-7",
        "https://hooks.example/services/T01/B02/xYz9": "https://hooks.example/services/…/…/…",
        "mailtos://ann:pw@home.example?to=bob@home.example&pass=x": "mailtos://…@home.example?to=bob@home.example",
    }
    assert {target: readable_target(target) for target in readable} == readable
