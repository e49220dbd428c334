"""Installs shop software under build/shops, and runs it."""

import asyncio
import hashlib
import os
import shutil
import signal
import subprocess
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import aiohttp

from tests.support import eventually

HERE = Path(__file__).parent
BUILD = HERE.parents[1] / "build" / "shops"
NODE_ON_LOOPBACK = {"NODE_OPTIONS": f'--require "{HERE / "loopback.cjs"}"'}


def installed(name, pins, install):
    """The folder of a shop's software. `install(folder)` runs again only when the files named in `pins` change."""
    folder, sources = BUILD / name, [HERE / name / pin for pin in pins]
    stamp, digest = folder / ".installed", hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()
    if not stamp.exists() or stamp.read_text() != digest:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        for source in sources:
            shutil.copy(source, folder)
        install(folder)
        stamp.write_text(digest)
    return folder


def run(*command, cwd, env=None, stdin=""):
    """Run a command to its end, and return what it printed."""
    done = subprocess.run(command, cwd=cwd, env=os.environ | (env or {}), input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, f"{command} failed:\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return done.stdout


def npm_install(folder):
    # Install scripts are where packages report home and download binaries. No shop needs one.
    run("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", cwd=folder)


@asynccontextmanager
async def serving(*command, cwd, env, log, ready_at):
    """Run a shop's server, with its child processes, from when the URL `ready_at` answers."""
    with log.open("w") as output:
        process = await asyncio.create_subprocess_exec(
            *command, cwd=cwd, env=os.environ | env, stdout=output, stderr=output, start_new_session=True
        )

    async def ready():
        assert process.returncode is None, log.read_text()[-3000:]
        try:
            async with aiohttp.request("GET", ready_at) as answer:
                assert answer.ok, f"{ready_at} answered {answer.status}:\n{log.read_text()[-3000:]}"
                return True
        except aiohttp.ClientConnectionError:
            await asyncio.sleep(0.2)
            return False

    try:
        await eventually(ready, 300)
        yield
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()
