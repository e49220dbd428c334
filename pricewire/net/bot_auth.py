"""Web Bot Auth: signs requests (RFC 9421, Ed25519), so that a shop can verify whose crawler we are."""

import hashlib
import secrets
from base64 import b64encode, urlsafe_b64encode
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from types import SimpleNamespace

import orjson
from ada_url import URL
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from http_message_signatures import HTTPMessageSigner, HTTPSignatureKeyResolver, algorithms

from pricewire.core.messages.leases import BotIdentity

DIRECTORY_PATH = "/.well-known/http-message-signatures-directory"
DIRECTORY_TYPE = "application/http-message-signatures-directory+json"
_VALID_FOR = timedelta(minutes=5)


class SigningKey(HTTPSignatureKeyResolver):
    def __init__(self, secret: str) -> None:
        self._private = Ed25519PrivateKey.from_private_bytes(bytes.fromhex(secret))
        self._signer = HTTPMessageSigner(signature_algorithm=algorithms.ED25519, key_resolver=self)
        public = {"crv": "Ed25519", "kty": "OKP", "x": _base64url(self._private.public_key().public_bytes_raw())}
        self._thumbprint = _base64url(hashlib.sha256(orjson.dumps(public)).digest())  # RFC 7638
        self.directory = {"keys": [public | {"kid": self._thumbprint}]}

    def resolve_private_key(self, key_id: str) -> Ed25519PrivateKey:
        return self._private

    def request_headers(self, url: str, agent: str) -> dict[str, str]:
        request = _request_to(url, {"Signature-Agent": f'"{agent}"'})
        return self._sign(request, "web-bot-auth", "@authority", "signature-agent")

    def directory_headers(self, url: str) -> dict[str, str]:
        """For the answer at `url`. They prove that its host holds the key that it lists."""
        answer = SimpleNamespace(status_code=200, request=_request_to(url, {}), headers={})
        return self._sign(answer, "http-message-signatures-directory", '"@authority";req')

    def _sign(self, message: SimpleNamespace, tag: str, *components: str) -> dict[str, str]:
        now = datetime.now(UTC)
        self._signer.sign(
            message,
            key_id=self._thumbprint,
            created=now,
            expires=now + _VALID_FOR,
            nonce=b64encode(secrets.token_bytes(64)).decode(),
            label="sig1",
            tag=tag,
            covered_component_ids=components,
        )
        return dict(message.headers)


@lru_cache(maxsize=4)
def signing_key(secret: str) -> SigningKey:
    return SigningKey(secret)


def signature_headers(identity: BotIdentity | None, url: str) -> dict[str, str]:
    return signing_key(identity.secret).request_headers(url, identity.agent) if identity else {}


def _request_to(url: str, headers: dict[str, str]) -> SimpleNamespace:
    return SimpleNamespace(method="GET", url=f"{URL(url).origin}/", headers=headers)


def _base64url(data: bytes) -> str:
    return urlsafe_b64encode(data).rstrip(b"=").decode()
