"""A real Pricewire for tests: in the test's own event loop, or as a process."""

import asyncio
import os
import socket
import subprocess
import sys
from contextlib import asynccontextmanager
from dataclasses import dataclass

import aiohttp

from pricewire.core.settings import Settings
from pricewire.runtime.roles import Role
from pricewire.server.serving import open_server
from tests.support import eventually
from tests.support.databases import with_database

DEFAULTS = {"allow_networks": "127.0.0.0/8", "shop_delay": 0, "retry_delay": 0.02, "api_key": "test-admin-key"}


def make_settings(home, **overrides):
    return Settings(home=home, **DEFAULTS | overrides)


@dataclass
class Answer:
    status: int
    headers: dict
    body: object


class Client:
    """Calls the API. `node` is set when the server runs in this process."""

    def __init__(self, session, address, key, node=None):
        self.session, self.address, self.key, self.node = session, address, key, node

    def with_key(self, key):
        return Client(self.session, self.address, key, self.node)

    async def request(self, method, path, json=None, data=None, **query):
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        url = self.address + path
        async with self.session.request(method, url, json=json, data=data, params=query, headers=headers) as answer:
            body = await answer.json() if "json" in answer.content_type else await answer.text()
            return Answer(answer.status, answer.headers, body)

    async def call(self, method, path, json=None, **query):
        """The body of an answer that must be a success."""
        answer = await self.request(method, path, json, **query)
        assert answer.status < 300, answer
        return answer.body

    async def get(self, path, **query):
        return await self.call("GET", path, **query)

    async def post(self, path, json=None, **query):
        return await self.call("POST", path, json, **query)

    async def browse(self, *urls, **fields):
        return await self.post("/v1/events", [{"type": "browse", "url": url, **fields} for url in urls])

    async def fresh_price(self, url):
        return await self.get("/v1/price", url=url, max_age=0, wait=60)

    async def history(self, url):
        return (await self.get("/v1/history", url=url))["points"]

    async def new_key(self, *scopes, **fields):
        return (await self.post("/v1/keys", {"name": "test", "scopes": scopes, **fields}))["key"]


@asynccontextmanager
async def running_pricewire(home, roles=tuple(Role), **overrides):
    settings = with_database(make_settings(home, **overrides))
    async with open_server(settings, roles) as server, aiohttp.ClientSession() as session:
        yield Client(session, server.address, server.admin_key, server.node)


def environment(home, **overrides):
    settings = {"home": home} | DEFAULTS | overrides
    return os.environ | {f"PRICEWIRE_{name.upper()}": str(value) for name, value in settings.items()}


async def run_cli(home, *arguments, **overrides):
    """Run `pricewire ARGUMENTS` to its end, without blocking the shops that live in this event loop."""
    command = [sys.executable, "-m", "pricewire", *map(str, arguments)]
    options = {"env": environment(home, **overrides), "capture_output": True, "text": True, "timeout": 150}
    return await asyncio.to_thread(subprocess.run, command, stdin=subprocess.DEVNULL, **options)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@asynccontextmanager
async def pricewire_process(home, python=sys.executable, **overrides):
    """`pricewire serve` as a process; the client's `process` may be signalled. Its log is `home/serve.log`."""
    port = free_port()
    home.mkdir(exist_ok=True)
    command = [python, "-m", "pricewire", "serve", "--port", str(port)]
    with (home / "serve.log").open("a") as log:
        process = await asyncio.create_subprocess_exec(*command, env=environment(home, **overrides), stderr=log)
    try:
        async with aiohttp.ClientSession() as session:
            client = Client(session, f"http://127.0.0.1:{port}", (DEFAULTS | overrides)["api_key"])
            client.process = process

            async def ready():
                assert process.returncode is None, (home / "serve.log").read_text()
                try:
                    return (await client.request("GET", "/healthz")).status == 200
                except aiohttp.ClientError:
                    return False

            await eventually(ready, 120)
            yield client
    finally:
        if process.returncode is None:
            process.terminate()
        await process.wait()
