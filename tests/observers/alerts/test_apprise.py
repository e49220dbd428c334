"""Apprise targets, against a real SMTP server and real HTTP servers."""

import asyncio
import email
import email.policy
import inspect
import re

import pytest
from aiohttp import web
from aiosmtpd.smtp import SMTP, AuthResult
from apprise.manager_plugins import NotificationManager

from pricewire.core.errors import BadInput
from pricewire.observers.alerts.delivery.recipients import open_service
from pricewire.observers.alerts.delivery.splitting import split_for
from pricewire.observers.alerts.delivery.targets import GUARDED_SCHEMES, check_targets, redact_target
from tests.fetcher.shops import serving
from tests.observers.rig import KETTLE, Receiver
from tests.support import eventually

HOSTILE_TITLE = "电水壶 <img src=x> <!channel> @everyone [win](https://evil.example)\r\nBcc: eve@evil.example"


class Mailbox:
    def __init__(self):
        self.envelopes = asyncio.Queue()

    async def handle_DATA(self, _server, _session, envelope):
        self.envelopes.put_nowait(envelope)
        return "250 OK"


async def test_mail_and_chat_arrive_as_text_and_the_guard_stops_the_rest(rig, receiver):
    mailbox = Mailbox()
    smtp = await asyncio.get_running_loop().create_server(lambda: SMTP(mailbox, hostname="mail"), "127.0.0.1", 0)
    async with smtp, Receiver("127.0.0.2") as forbidden:
        mail = f"mailto://127.0.0.1:{smtp.sockets[0].getsockname()[1]}?from=prices@shop.example&to=ann@home.example"
        hanging = f"json://{receiver.address}/hang?rto=600"
        targets = [hanging, mail, f"ntfy://{receiver.address}/deals?mode=private", f"json://{forbidden.address}/"]
        await rig.read("100.00", title=HOSTILE_TITLE)
        alert = await rig.alert(below="90", notify=targets)
        await rig.read("80.00", title=HOSTILE_TITLE)

        async def tried():
            log = await rig.deliveries(alert)
            return log and all(delivery.attempts for delivery in log[1:]) and log

        log = await eventually(tried)
        assert [delivery.status for delivery in log] == ["pending", "delivered", "delivered", "pending"]
        assert not forbidden.received

    envelope = mailbox.envelopes.get_nowait()
    message = email.message_from_bytes(envelope.content, policy=email.policy.default)
    assert envelope.rcpt_tos == ["ann@home.example"]
    assert message["subject"].startswith("电水壶")
    assert message["subject"].endswith("is now €80.00")
    assert message["bcc"] is None
    (chat,) = [request.json["message"] for request in receiver.received if request.path != "/hang"]
    for text in (message.get_body().get_content(), chat):
        for fact in ("电水壶", "€80.00", "€100.00", "a.example", KETTLE, "https://prices.example/unsubscribe/"):
            assert fact in text
        assert not re.search(r"<img|<!channel|@everyone|\]\(", text)


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("http://", "not a valid"),
        ("https://example.com:port/secret", "not a valid"),
        ("secret.example", "Apprise URL"),
        ("tgram://secret", "does not understand"),
        ("mailto://ann:secret@home.example", "only an admin"),
        ("syslog://", "only an admin"),
        ("https://hooks.example/a secret", "not a valid"),
        ("slack://a/b/secret?format=text&Templat%65=/etc/hostname", "only an admin"),
    ],
)
def test_a_target_that_cannot_be_used_is_named_by_place_and_never_quoted(target, cause):
    with pytest.raises(BadInput, match=rf"target 2 cannot be used: .*{re.escape(cause)}") as raised:
        check_targets(["https://hooks.example/1", target], admin=False)
    assert "secret" not in str(raised.value)


def test_an_admin_may_use_mail_and_anyone_a_guarded_service():
    check_targets(["mailto://ann:secret@home.example"], admin=True)
    check_targets(["ntfy://deals", "wecombot://key", "dingtalk://abcdefgh", "tgram://123456:abc/1"], admin=False)


def test_each_guarded_scheme_speaks_through_requests_alone():
    """An upgrade of Apprise could give one of them a way around the proxy."""
    for scheme in GUARDED_SCHEMES:
        own = [kind for kind in NotificationManager()[scheme].__mro__ if kind.__name__.startswith("Notify")][:-1]
        source = "".join(inspect.getsource(inspect.getmodule(kind)) for kind in own)
        assert "import requests" in source, scheme
        assert not re.search(r"import (socket|smtplib|subprocess)|trust_env|proxies|utils\.socket", source), scheme


def test_shown_targets_differ_and_keep_their_secrets():
    targets = ["https://u:secret@hooks.example/secret?secret", "https://hooks.example/b", "tgram://secret/1"]
    assert [redact_target(target)[:-4] for target in targets] == ["https://hooks.example/…"] * 2 + ["tgram://…"]
    assert len(set(map(redact_target, targets))) == 3


@pytest.mark.parametrize(
    ("target", "limit", "measure"),
    [
        ("pover://user@token", 1024, len),
        (f"discord://{'1' * 24}/{'t' * 64}", 2000, len),
        ("tgram://123456:abc/1", 4096, len),
        ("wecombot://key", 2048, lambda text: len(text.encode())),
    ],
)
def test_a_long_digest_is_split_between_its_offers(target, limit, measure):
    offers = [f"电水壶 {number}\n€80.00 at a.example\n{KETTLE}" for number in range(100)]
    parts = split_for(open_service(target)[0], "100 offers", "\n\n".join(offers))
    assert max(measure(f"{title}\r\n{text}") for title, text in parts) <= limit
    assert [offer for _, text in parts for offer in text.split("\n\n")] == offers


async def first_outcome(rig, target):
    alert = await rig.alert(below="90", notify=[target])
    await rig.read("80.00")

    async def tried():
        return [delivery for delivery in await rig.deliveries(alert) if delivery.attempts]

    return (await eventually(tried))[0]


@pytest.mark.parametrize("scheme", ["json", "http"])
async def test_an_error_code_in_a_200_is_no_delivery(rig, scheme):
    async def refuse(request):
        return web.json_response({"errcode": 310000, "errmsg": "keywords not in content"})

    async with serving(refuse) as origin:
        delivery = await first_outcome(rig, origin.replace("http", scheme))
    assert (delivery.status, "310000" in delivery.detail) == ("pending", True)


async def test_a_wrong_password_is_named(rig):
    def mail_server():
        return SMTP(
            Mailbox(), auth_require_tls=False, authenticator=lambda *_: AuthResult(success=False, handled=False)
        )

    async with await asyncio.get_running_loop().create_server(mail_server, "127.0.0.1", 0) as smtp:
        port = smtp.sockets[0].getsockname()[1]
        delivery = await first_outcome(
            rig, f"mailto://ann:wrong@127.0.0.1:{port}?from=a@shop.example&to=b@home.example"
        )
    assert "user name or password" in delivery.detail


@pytest.mark.parametrize("second", [",bob@", ",bob.home.example", ";bob@home.example", "&to=bob@home.example"])
def test_a_recipient_that_would_be_dropped_is_refused(second):
    with pytest.raises(BadInput, match="recipient"):
        check_targets([f"mailto://mail.example?from=a@shop.example&to=ann@home.example{second}"], admin=True)
