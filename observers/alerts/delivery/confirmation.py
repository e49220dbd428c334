"""Confirming e-mail addresses by a link, so that nobody can have alerts sent to a stranger."""

import secrets
from collections.abc import Collection, Sequence

from sqlalchemy import Connection, select, update

from pricewire.bus import Bus
from pricewire.core import clock
from pricewire.core.errors import BadInput, NotFound, Overloaded
from pricewire.core.mail import is_email
from pricewire.core.settings import Settings
from pricewire.observers.alerts.delivery.mail import send_mail
from pricewire.observers.alerts.delivery.targets import target_id
from pricewire.observers.alerts.notifications import NOTIFIED
from pricewire.runtime.home import public_address
from pricewire.storage.database import Database
from pricewire.storage.engines import AdvisoryLock, take_lock
from pricewire.storage.sql import IN_LIST, delete_in, select_in, upsert_rows
from pricewire.storage.tables.alerts import deliveries, email_addresses

_MAX_UNCONFIRMED_A_DAY = 5
_ASK_AGAIN_AFTER = clock.HOUR
_CONFIRMED = select(email_addresses.c.target_id).where(
    email_addresses.c.target_id.in_(IN_LIST), email_addresses.c.confirmed_at.is_not(None)
)
_TEXT = """Someone has asked Pricewire to send price alerts to this address. To allow that, open this link:

{link}

If it was not you, do nothing, and no alert will be sent here.
"""


async def ask_to_confirm(settings: Settings, database: Database, owner: str, targets: Sequence[str]) -> list[str]:
    """Mail a link to each e-mail address among the targets that is not confirmed. Returns those addresses."""
    waiting = await database.read(unconfirmed, owner, targets) if any(map(is_email, targets)) else []
    for address in waiting:
        if token := await database.write(_begin, owner, address):
            text = _TEXT.format(link=f"{public_address(settings)}/confirm/{token}")
            outcome = await send_mail(settings, address, "Confirm your address for price alerts", text)
            if outcome.status != "delivered":
                await database.write(delete_in, email_addresses.c.token, [token])
                raise BadInput(f"the link to confirm {address} could not be sent: {outcome.detail}")
    return waiting


def unconfirmed(connection: Connection, owner: str, targets: Collection[str]) -> list[str]:
    addresses = {target_id(owner, target): target for target in targets if is_email(target)}
    confirmed = {row.target_id for row in select_in(connection, _CONFIRMED, addresses)}
    return [address for key, address in addresses.items() if key not in confirmed]


def is_confirmed(connection: Connection, address_id: str) -> bool:
    return bool(select_in(connection, _CONFIRMED, [address_id]))


def address_to_confirm(connection: Connection, token: str) -> str:
    address: str | None = connection.scalar(select(email_addresses.c.address).where(email_addresses.c.token == token))
    if address is None:
        raise NotFound("this link is incomplete, or no longer valid")
    return address


def confirm_address(connection: Connection, bus: Bus, token: str) -> str:
    """Confirm the address of a link, and have the messages that wait for it sent now."""
    address, now = address_to_confirm(connection, token), clock.now()
    confirming = update(email_addresses).where(email_addresses.c.token == token).values(confirmed_at=now)
    address_id = connection.scalar(confirming.returning(email_addresses.c.target_id))
    connection.execute(
        update(deliveries)
        .where(deliveries.c.target_id == address_id, deliveries.c.due_at.is_not(None))
        .values(due_at=now)
    )
    bus.signal_on_commit(connection, NOTIFIED, "")
    return address


def _begin(connection: Connection, owner: str, address: str) -> str | None:
    """The token to mail, or None if one was mailed a short while ago."""
    take_lock(connection, AdvisoryLock.ALERTS)
    now, key = clock.now(), target_id(owner, address)
    mine = select(email_addresses).where(email_addresses.c.owner == owner, email_addresses.c.confirmed_at.is_(None))
    rows = {row.target_id: row for row in connection.execute(mine)}
    if key in rows and clock.age(rows[key].asked_at, now) < _ASK_AGAIN_AFTER:
        return None
    if sum(clock.age(row.asked_at, now) < clock.DAY for row in rows.values()) >= _MAX_UNCONFIRMED_A_DAY:
        raise Overloaded(
            f"{_MAX_UNCONFIRMED_A_DAY} of your addresses wait to be confirmed; try again tomorrow", clock.DAY
        )
    token: str = rows[key].token if key in rows else secrets.token_urlsafe(24)
    upsert_rows(
        connection,
        email_addresses,
        [{"target_id": key, "owner": owner, "address": address, "token": token, "asked_at": now}],
    )
    return token
