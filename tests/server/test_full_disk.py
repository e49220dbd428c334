import subprocess
import sys

import psutil
import pytest

from tests.support.server import pricewire_process


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux limits the file size of another process")
@pytest.mark.slow
async def test_a_full_disk_loses_nothing_that_was_acknowledged_and_the_server_recovers(home, shops):
    def batch(number):
        return [{"type": "browse", "url": shops.static.url(f"{number}-{item}")} for item in range(100)]

    async with pricewire_process(home) as api:
        await api.call("PATCH", f"/v1/shops/{shops.static.origin.removeprefix('http://')}", {"paused": True})
        server, unlimited = psutil.Process(api.process.pid), psutil.RLIM_INFINITY
        room = max(path.stat().st_size for path in home.iterdir()) + 300_000
        server.rlimit(psutil.RLIMIT_FSIZE, (room, unlimited))
        with (home / "serve.log").open("a") as log:
            log.truncate(room)  # its log cannot grow either
        answers = [await api.request("POST", "/v1/events", batch(number)) for number in range(40)]
        acknowledged = sum(answer.status == 202 for answer in answers)
        assert {answer.status for answer in answers} == {202, 503}
        assert "disk" in answers[-1].body["detail"]
        assert (await api.request("GET", "/healthz")).status == 503

        server.rlimit(psutil.RLIMIT_FSIZE, (unlimited, unlimited))
        await api.post("/v1/events", batch("afterwards"))
        assert (await api.request("GET", "/healthz")).status == 200
        server.kill()
    async with pricewire_process(home) as api:
        assert (await api.get("/v1/status"))["offers"] == 100 * (acknowledged + 1)


EXPORT = """
import resource, secrets, sys
from pathlib import Path
from pricewire.transfer.writers import write_table
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[2]),) * 2)
try:
    write_table(["a"], ([secrets.token_hex()] for _ in range(int(sys.argv[3]))), "xlsx", Path(sys.argv[1]))
except OSError as error:
    print(error.strerror)
"""


@pytest.mark.skipif(not psutil.LINUX, reason="needs a limit on the size of files")
@pytest.mark.parametrize(("room", "rows"), [(20_000, 5000), (2000, 1)], ids=["in a sheet", "in the archive"])
def test_a_workbook_that_does_not_fit_gives_one_error_and_leaves_no_file(tmp_path, room, rows):
    command = [sys.executable, "-c", EXPORT, tmp_path / "offers.xlsx", str(room), str(rows)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.stdout, done.stderr, list(tmp_path.iterdir())) == ("File too large\n", "", [])
