"""Opening kafka-python's clients, and calling them from asyncio."""

import asyncio
import socket
import ssl
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from kafka.errors import KafkaError, KafkaTimeoutError
from kafka.net.compat import KafkaNetClient

from pricewire.core.errors import SettingsError, Unavailable
from pricewire.core.settings import Settings
from pricewire.runtime.tasks import resolve_future

Answer = TypeVar("Answer")
INSTALLATION_HEADER = "installation"
_CLOSE_TIMEOUT = 3.0


class KafkaClient:
    """One of the library's blocking clients: opened when it is needed, used by one call at a time, and
    replaced after any failure, since a fresh one is the only state that is sure to be sound."""

    def __init__(self, settings: Settings, kind: Callable[..., Any], *, close: Callable[[Any], object], **own: Any):
        self._options = _connection_options(settings) | own
        self._kind = kind
        self._close = close
        self._client: Any = None
        self._lock = asyncio.Lock()
        self._in_use = threading.Lock()  # a call goes on when its caller is cancelled
        self.closing = threading.Event()

    async def call(self, work: Callable[..., Answer], *arguments: object) -> Answer:
        """Run `work(client, *arguments)` in a thread. Kafka's failures are raised as `Unavailable`."""
        async with self._lock:
            return await _in_thread(lambda: self._call(work, arguments))

    async def close(self) -> None:
        def close() -> None:
            with self._in_use:
                self._discard()

        self.closing.set()
        with suppress(TimeoutError):
            await asyncio.wait_for(_in_thread(close), _CLOSE_TIMEOUT)

    def _call(self, work: Callable[..., Answer], arguments: tuple[object, ...]) -> Answer:
        with self._in_use:
            if self.closing.is_set():
                raise Unavailable("Pricewire is stopping")
            try:
                self._client = self._client or self._open()
                return work(self._client, *arguments)
            except (KafkaError, OSError, RuntimeError) as error:
                self._discard()
                raise Unavailable(f"Kafka cannot be used: {error}") from None

    def _open(self) -> Any:
        networks = []

        def network(**options: Any) -> Any:
            networks.append(KafkaNetClient(**options))
            return networks[-1]

        try:
            return self._kind(**self._options, kafka_client=network)
        except KafkaError as error:
            for left_open in networks:  # the library would leave its thread and sockets behind
                left_open.close()
            if not isinstance(error, KafkaTimeoutError):
                raise
            brokers, security = ",".join(self._options["bootstrap_servers"]), self._options["security_protocol"]
            doubt = "" if security == "PLAINTEXT" else f", or it refuses our {security} certificates or credentials"
            raise Unavailable(f"no Kafka broker answers at {brokers} (PRICEWIRE_KAFKA_BOOTSTRAP){doubt}") from None

    def _discard(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            with suppress(KafkaError, OSError, RuntimeError):
                self._close(client)


def _in_thread(work: Callable[[], Answer]) -> asyncio.Future[Answer]:
    """Unlike a pool's thread, this one cannot keep the process from ending while a broker is silent."""
    loop = asyncio.get_running_loop()
    done: asyncio.Future[Answer] = loop.create_future()

    def run() -> None:
        outcome: tuple[Answer | None, Exception | None]
        try:
            outcome = work(), None
        except Exception as error:
            outcome = None, error
        with suppress(RuntimeError):  # the loop has ended
            loop.call_soon_threadsafe(resolve_future, done, *outcome)

    threading.Thread(target=run, name="kafka", daemon=True).start()
    return done


def _connection_options(settings: Settings) -> dict[str, Any]:
    options: dict[str, Any] = {
        "bootstrap_servers": (settings.kafka_bootstrap or "").split(","),
        "client_id": "pricewire",
        "security_protocol": settings.kafka_security,
        "bootstrap_timeout_ms": 10_000,
        "request_timeout_ms": 15_000,
        "reconnect_backoff_max_ms": 1000,
        "socket_options": [(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1), (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)],
    }
    if settings.kafka_password:
        options["sasl_mechanism"] = settings.kafka_sasl_mechanism
        options["sasl_plain_username"] = settings.kafka_username
        options["sasl_plain_password"] = settings.kafka_password.get_secret_value()
    if settings.kafka_security.endswith("SSL"):
        options["ssl_context"] = _tls_context(settings)
    return options


def _tls_context(settings: Settings) -> ssl.SSLContext:
    at_fault = "PRICEWIRE_KAFKA_CA_FILE"
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca_file)
        at_fault = "PRICEWIRE_KAFKA_CERT_FILE and PRICEWIRE_KAFKA_KEY_FILE"
        if settings.kafka_cert_file:
            context.load_cert_chain(settings.kafka_cert_file, settings.kafka_key_file, password="")
    except OSError as error:
        raise SettingsError(f"{at_fault}: cannot be read as PEM without a password ({error})") from None
    return context
