"""Generated requests, valid and not, from our OpenAPI document. Only the scheduler runs, so nothing goes out."""

import asyncio
import subprocess
import sys

import pytest

from pricewire.runtime.roles import Role
from tests.support.scripted import reading

# These wait by design: for a fetcher, for an answer, or for the client to leave.
WAITING = r"^/v1/(feed|check|leases.*|alerts/\{alert_id\}/test)$"
NO_WAIT = '[parameters]\n"query.wait" = 0\n'
EXAMPLES = "10"


@pytest.mark.slow
@pytest.mark.timeout(500)
async def test_no_request_brings_a_server_error(scripted, tmp_path):
    async with scripted() as (api, fetcher):
        await fetcher.check("https://a.example/lamp", reading("10", title="Lamp"))
        await api.post("/v1/alerts", {"url": "https://a.example/lamp", "below": "5"})
    async with scripted(roles=(Role.SCHEDULER,), allow_networks="") as (api, _):
        (tmp_path / "schemathesis.toml").write_text(NO_WAIT + '"query.url" = "https://a.example/lamp"\n')
        command = [
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{api.address}/openapi.json"),
            *("--header", f"Authorization: Bearer {api.key}", "--exclude-path-regex", WAITING),
            *("--checks", "not_a_server_error", "--phases", "fuzzing", "--max-examples", EXAMPLES),
            *("--generation-deterministic", "--no-shrink", "--no-color"),
        ]
        ran = await asyncio.to_thread(subprocess.run, command, cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout[-8000:] + ran.stderr
    assert "passed" in ran.stdout
