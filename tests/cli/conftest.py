import asyncio
import json
from dataclasses import dataclass

import pytest
import structlog
from typer.testing import CliRunner

from pricewire.cli.app import app
from pricewire.core.errors import PricewireError
from tests.support.server import environment


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def items(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(home, monkeypatch):
    """Runs a command in a thread of this process, which is many times quicker than starting another."""
    monkeypatch.setattr("pricewire.runtime.logs.configure_logs", lambda _: None)  # they would keep the runner's stream

    async def run(*arguments, fails=False, **settings):
        ran = await asyncio.to_thread(
            CliRunner().invoke, app, list(map(str, arguments)), env=environment(home, **settings)
        )
        if ran.exception and not isinstance(ran.exception, SystemExit | PricewireError):
            raise ran.exception
        assert bool(ran.exit_code) == fails, (ran.output, ran.exception)
        return Ran(ran.exit_code, ran.stdout, ran.stderr + str(ran.exception or ""))

    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    yield run
    structlog.reset_defaults()
