"""Installs a system package where that needs no password, and otherwise says what to type."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

_INSTALL_SECONDS = 900
_INSTALL_COMMANDS = (
    ["apt-get", "install", "--yes", "--no-install-recommends"],
    ["dnf", "install", "--assumeyes"],
    ["pacman", "--sync", "--needed", "--noconfirm"],
    ["apk", "add"],
    ["brew", "install"],
)


class SetupError(Exception):
    """A failure whose message is all that the user needs to see."""


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def require(name: str, find: Callable[[], Path | None], packages: dict[str, str]) -> Path:
    """What `find` finds, after installing the package (named for each package manager) if need be."""
    if found := find():
        return found
    command = next(([*start, packages[start[0]]] for start in _INSTALL_COMMANDS if shutil.which(start[0])), None)
    if command is None:
        raise SetupError(f"{name} is needed, and no known package manager is here. Install it and put it on PATH.")
    if install(command) and (found := find()):
        return found
    raise SetupError(f"{name} is needed. Install it with:\n  {shlex.join(_sudo(command) + command)}")


def install(command: list[str]) -> bool:
    """Run a package manager's command, if this user may. True if it succeeded."""
    sudo = _sudo(command) and ["sudo", "-n"]
    if sudo and not (shutil.which("sudo") and succeeds([*sudo, "true"], seconds=30)):
        return False
    say(f"Running {shlex.join(sudo + command)}")
    if command[0] == "apt-get":
        sudo += ["env", "DEBIAN_FRONTEND=noninteractive"]
        succeeds([*sudo, "apt-get", "update", "--quiet"], seconds=_INSTALL_SECONDS)
    return succeeds(sudo + command, seconds=_INSTALL_SECONDS)


def succeeds(command: list[str], *, seconds: float) -> bool:
    try:
        return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.stderr, timeout=seconds).returncode == 0
    except subprocess.TimeoutExpired:
        say(f"Gave up on {shlex.join(command)} after {seconds:g} seconds")
        return False


def _sudo(command: list[str]) -> list[str]:
    return [] if command[0] == "brew" or os.geteuid() == 0 else ["sudo"]
