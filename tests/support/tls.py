"""An HTTPS server on loopback, with a certificate from an authority that the test makes."""

import ssl
import subprocess
from contextlib import asynccontextmanager

from aiohttp import web


def _certify(folder, name, *options):
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", f"{name}.key"]
    command = ["openssl", "req", "-x509", *key, "-subj", f"/CN={name}", "-out", f"{name}.pem", *options]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def server_context(folder):
    _certify(folder, "issuer", "-addext", "keyUsage=keyCertSign")
    names = "subjectAltName=DNS:shop.example,IP:127.0.0.1"
    _certify(folder, "shop", "-CA", "issuer.pem", "-CAkey", "issuer.key", "-addext", names)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(folder / "shop.pem", folder / "shop.key")
    return context


@asynccontextmanager
async def serving_tls(handler, folder):
    """The server's origin. It sends its own certificate alone; the issuer's is `issuer.pem` in the folder."""
    runner = web.ServerRunner(web.Server(handler, access_log=None), shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=server_context(folder)).start()
        yield f"https://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


def trusting_client(folder):
    return ssl.create_default_context(cafile=folder / "issuer.pem")
