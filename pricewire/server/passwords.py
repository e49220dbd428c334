"""Setting and checking passwords. They are stored as Argon2id hashes, and guesses are limited for each login."""

import asyncio
import math
import unicodedata
from concurrent.futures import ThreadPoolExecutor

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import Connection, delete, select

from pricewire.core import clock
from pricewire.core.errors import BadInput, Overloaded
from pricewire.server.people import digest, set_columns, update_standing
from pricewire.storage.database import Database
from pricewire.storage.engines import AdvisoryLock, take_lock
from pricewire.storage.sql import delete_in, upsert_rows
from pricewire.storage.tables.people import invitations, people, sessions, sign_in_attempts

MIN_PASSWORD_LENGTH = 10
_FREE_ATTEMPTS = 5
_MAX_LOCK_SECONDS = 15 * clock.MINUTE
_HASHER = PasswordHasher()
# A hash takes 64 MB, so a flood of attempts must not run many at once.
_HASHING = ThreadPoolExecutor(2, "passwords")


async def hash_password(password: str) -> str:
    if len(password) < MIN_PASSWORD_LENGTH:
        raise BadInput(f"a password needs at least {MIN_PASSWORD_LENGTH} characters")
    return await asyncio.get_running_loop().run_in_executor(_HASHING, _HASHER.hash, _normal(password))


def set_password(connection: Connection, person_id: str, login: str, password_hash: str) -> None:
    """Store a login and password, and end the person's sessions and invitation."""
    if not (login := _folded(login)) or len(login) > 200 or not login.isprintable():
        raise BadInput("choose a name to sign in with")
    if connection.scalar(select(people.c.id).where(people.c.login == login, people.c.id != person_id)):
        raise BadInput(f"someone signs in as {login!r} already; choose another name")
    set_columns(connection, person_id, login=login, password_hash=password_hash)
    update_standing(connection, person_id)
    for table in (sessions, invitations):
        delete_in(connection, table.c.person, [person_id])
    delete_in(connection, sign_in_attempts.c.digest, [digest(login)])


async def check_password(database: Database, login: str, password: str) -> str | None:
    """The id of the person with this login and password. Raises `Overloaded` after too many wrong ones."""
    login = _folded(login)
    # Counted before it is checked, so that guesses which are sent together are limited too.
    person_id, stored = await database.write(_count_attempt, login)
    if not await asyncio.get_running_loop().run_in_executor(_HASHING, _matches, stored, password):
        return None
    await database.write(delete_in, sign_in_attempts.c.digest, [digest(login)])
    return person_id


def _count_attempt(connection: Connection, login: str) -> tuple[str | None, str | None]:
    take_lock(connection, AdvisoryLock.SESSIONS)
    now = clock.now()
    connection.execute(delete(sign_in_attempts).where(sign_in_attempts.c.last_at < now - clock.DAY))
    row = connection.execute(select(sign_in_attempts).filter_by(digest=digest(login))).first()
    attempts = row.attempts if row else 0
    if row and attempts >= _FREE_ATTEMPTS:
        lock = min(clock.MINUTE * 2 ** min(attempts - _FREE_ATTEMPTS, 10), _MAX_LOCK_SECONDS)
        if (left := lock - clock.age(row.last_at, now)) > 0:
            raise Overloaded(f"too many wrong passwords; try again in {math.ceil(left / clock.MINUTE)} min", left)
    upsert_rows(connection, sign_in_attempts, [{"digest": digest(login), "attempts": attempts + 1, "last_at": now}])
    person = connection.execute(select(people).where(people.c.login == login)).first()
    return (person.id, person.password_hash) if person else (None, None)


def _matches(stored: str | None, password: str) -> bool:
    if stored is None:
        _HASHER.hash(_normal(password))  # so that an unknown login takes as long as a wrong password
        return False
    try:
        return _HASHER.verify(stored, _normal(password))
    except VerificationError:
        return False


def _normal(password: str) -> str:
    """Keyboards differ in how they compose accents."""
    return unicodedata.normalize("NFKC", password)


def _folded(login: str) -> str:
    return " ".join(_normal(login).casefold().split())
