"""The commands of `infra/services`."""

import argparse
import fcntl
import hashlib
import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from local.kafka import Kafka
from local.packages import SetupError, say
from local.postgres import Postgres
from local.server import Server, cache_folder

_SERVERS = (Postgres, Kafka)


def main() -> int:
    arguments = _parser().parse_args()
    try:
        with _locked_folder() as folder:
            servers = {kind.name: kind(folder) for kind in _SERVERS}
            match arguments.command:
                case "up":
                    _up(list(servers.values()))
                case "down":
                    for server in servers.values():
                        server.remove()
                case "restart":
                    _restart(servers[arguments.server], crash=arguments.crash)
                case "status":
                    return _status(list(servers.values()))
    except (SetupError, OSError) as error:
        say(f"infra/services: {error}")
        return 1
    except KeyboardInterrupt:
        say("Interrupted. `infra/services down` removes what was started.")
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="infra/services",
        description='Runs a real PostgreSQL and Kafka on loopback ports:  eval "$(infra/services up)"',
        epilog="Each checkout has one set. For another, name its folder in PRICEWIRE_SERVICES_DIR.",
    )
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("up", help="start what is not running, and print the settings as `export` lines")
    commands.add_parser("down", help="stop both, and remove their data")
    commands.add_parser("status", help="say what is running; exit 1 unless both are ready")
    restart = commands.add_parser("restart", help="restart one, on the same port and data")
    restart.add_argument("server", choices=[kind.name for kind in _SERVERS])
    restart.add_argument("--crash", action="store_true", help="give it no time to shut down")
    return parser


@contextmanager
def _locked_folder() -> Iterator[Path]:
    checkout = hashlib.sha256(bytes(Path(__file__).resolve())).hexdigest()[:12]
    folder = Path(os.environ.get("PRICEWIRE_SERVICES_DIR") or cache_folder() / f"services-{checkout}").resolve()
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield folder
    finally:
        os.close(descriptor)


def _up(servers: list[Server]) -> None:
    stopped = [server for server in servers if not server.is_running()]
    try:
        for server in servers:
            server.start()
    except SetupError:
        for server in stopped:
            server.stop()
        raise
    for server in servers:
        name, value = server.setting()
        print(f"export {name}={shlex.quote(value)}")


def _restart(server: Server, *, crash: bool) -> None:
    if not server.state.get("created"):
        raise SetupError(f"There is no {server.name} to restart. Run `infra/services up` first.")
    server.stop(crash=crash)
    server.start()


def _status(servers: list[Server]) -> int:
    ready = [server.is_running() and server.is_ready() for server in servers]
    for server, is_ready in zip(servers, ready, strict=True):
        if server.is_running():
            details = f"127.0.0.1:{server.state['port']}, process {server.state['pid']}, log in {server.log}"
            print(f"{server.name}: {'ready' if is_ready else 'not ready'} on {details}")
        else:
            print(f"{server.name}: stopped")
    return 0 if all(ready) else 1
