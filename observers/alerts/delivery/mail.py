"""Sending e-mail through the operator's mail server, always over TLS."""

import asyncio
import smtplib
import ssl
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate, make_msgid
from functools import partial

from pricewire.core.mail import MailServer
from pricewire.core.settings import Settings
from pricewire.observers.alerts.delivery.outcomes import DeliveryOutcome, connection_fault

_TIMEOUT_SECONDS = 20


async def send_mail(
    settings: Settings, address: str, subject: str, text: str, unsubscribe_url: str | None = None
) -> DeliveryOutcome:
    if settings.smtp_url is None:
        return DeliveryOutcome("failed", "this server has no PRICEWIRE_SMTP_URL")
    server = MailServer.from_url(settings.smtp_url.get_secret_value())
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = f"Pricewire <{server.sender}>", address, subject
    message["Date"], message["Message-ID"] = formatdate(), make_msgid(domain=server.sender.partition("@")[2])
    message["Auto-Submitted"] = "auto-generated"
    if unsubscribe_url:
        message["List-Unsubscribe"] = f"<{unsubscribe_url}>"
        message["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
    message.set_content(text, cte="quoted-printable")
    try:
        await asyncio.to_thread(_send, server, address, message)
    except OSError as error:  # which smtplib's own errors are too
        refused = isinstance(error, smtplib.SMTPRecipientsRefused) and error.recipients[address][0] >= 500
        return DeliveryOutcome("failed", connection_fault(error) or "the mail server cannot be used", final=refused)
    return DeliveryOutcome("delivered", "sent")


def _send(server: MailServer, address: str, message: EmailMessage) -> None:
    tls = ssl.create_default_context()
    connect = partial(smtplib.SMTP_SSL, context=tls) if server.starts_with_tls else smtplib.SMTP
    with connect(server.host, server.port, timeout=_TIMEOUT_SECONDS) as smtp:
        if not server.starts_with_tls:
            smtp.starttls(context=tls)
        if server.user:
            smtp.login(server.user, server.password)
        # Folding would break the link in List-Unsubscribe.
        smtp.sendmail(server.sender, [address], message.as_bytes(policy=SMTP.clone(max_line_length=998)))
