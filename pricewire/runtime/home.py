"""The data folder: its lock, its admin key, and where the server that holds it listens."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from pricewire.core.errors import PricewireError, SettingsError
from pricewire.core.settings import Settings


class HomeInUse(PricewireError):
    """Another process writes to the data folder."""


def prepare_home(home: Path) -> None:
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=home).close()
    except OSError as error:
        cause = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise SettingsError(f"cannot write to the data folder {home} (PRICEWIRE_HOME): {cause}") from None


@contextmanager
def locked_home(home: Path) -> Iterator[None]:
    """Hold the folder's lock, so that no other process writes to it. The system frees it however the process ends."""
    lock = FileLock(home / "writer.lock", blocking=False, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise HomeInUse(f"another Pricewire process is already using the data folder {home}") from None
    try:
        yield
    finally:
        lock.release()


def stored_key(settings: Settings) -> str | None:
    """The key from the settings, else the admin key of the data folder, if there is one yet."""
    if settings.api_key:
        return settings.api_key.get_secret_value()
    with suppress(OSError):
        return (settings.home / "admin.key").read_text("utf-8").strip() or None
    return None


def admin_key(settings: Settings) -> str:
    """The admin key, made now if this is the first start."""
    if key := stored_key(settings):
        return key
    # Several roles may start at once in one folder, and must all end up with the same key.
    with FileLock(settings.home / "admin.key.lock"):
        if key := stored_key(settings):
            return key
        key = f"pw_{secrets.token_urlsafe(32)}"
        with tempfile.NamedTemporaryFile("w", dir=settings.home, delete=False) as draft:
            draft.write(f"{key}\n")
            draft.flush()
            os.fsync(draft.fileno())
        Path(draft.name).replace(settings.home / "admin.key")
        return key


@contextmanager
def published_address(home: Path, address: str) -> Iterator[None]:
    """Let commands that share the data folder find the server, whichever port it took."""
    note = home / "server.address"
    note.write_text(address, "utf-8")
    try:
        yield
    finally:
        with suppress(OSError):
            if note.read_text("utf-8") == address:  # else another server has taken over since
                note.unlink()


def public_address(settings: Settings) -> str:
    """The server's address for links that people follow."""
    return (settings.public_url or server_address(settings)).rstrip("/")


def server_address(settings: Settings) -> str:
    """The first of `PRICEWIRE_SERVER` if set, else where this folder's server listens, else the default."""
    if "server" not in settings.model_fields_set:
        with suppress(OSError):
            return (settings.home / "server.address").read_text("utf-8")
    return settings.server.split(",")[0].strip().rstrip("/")
