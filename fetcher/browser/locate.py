"""Finds a Chromium on this machine, and says how to install one."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

_SHELL_COMMANDS = ("chromium-headless-shell", "chrome-headless-shell")
_FULL_COMMANDS = ("chromium", "chromium-browser")
_BRANDED_COMMANDS = ("google-chrome-stable", "google-chrome", "microsoft-edge", "chrome", "msedge")

# Services often start with a short PATH.
_UNIX_FOLDERS = ("/usr/bin", "/usr/local/bin", "/opt/homebrew/bin", "/snap/bin", "/opt/google/chrome")
_APPLICATION_FOLDERS = ("/Applications", "~/Applications")
_WINDOWS_FOLDER_VARIABLES = ("LOCALAPPDATA", "PROGRAMFILES", "PROGRAMFILES(X86)")

_SHELL_PATTERNS = ("*/chrome-headless-shell", "*/chrome-headless-shell.exe", "*/headless_shell", "*/headless_shell.exe")
_FULL_PATTERNS = ("*/chrome", "*/chrome.exe", "*/*.app/Contents/MacOS/*")
_FULL_APPLICATIONS = ("Chromium.app/Contents/MacOS/Chromium", "Chromium/Application/chrome.exe")
_BRANDED_APPLICATIONS = (
    "Google Chrome.app/Contents/MacOS/Google Chrome",
    "Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
    "Google/Chrome/Application/chrome.exe",
    "Microsoft/Edge/Application/msedge.exe",
)


def find_chromium(configured: Path | None = None, *, full: bool = False) -> Path | None:
    """The configured browser, or else the best one on this machine.

    The headless shell is preferred, as it renders faster. `full` leaves it out, since it loads no extension.
    """
    if configured is None:
        return next(filter(_is_executable, _candidates(full)), None)
    path = Path(shutil.which(str(configured)) or configured).expanduser().absolute()
    if not _is_executable(path):
        cause = "is not an executable file" if path.exists() else "does not exist"
        raise ValueError(f"PRICEWIRE_BROWSER must be the path of a Chromium program, but {configured} {cause}")
    return path


def package_command(*, full: bool = False) -> list[str] | None:
    """The system package manager's command that installs a Chromium, without any `sudo`."""
    debian_package = "chromium" if full else "chromium-headless-shell"
    commands = (
        ["apt-get", "install", "--yes", "--no-install-recommends", debian_package],
        ["dnf", "install", "--assumeyes", "chromium"],
        ["pacman", "--sync", "--needed", "--noconfirm", "chromium"],
        ["apk", "add", "chromium"],
    )
    if sys.platform == "darwin" and shutil.which("brew"):
        return ["brew", "install", "--cask", "chromium"]
    # Ubuntu has no headless shell, and its Chromium package is a stub for a snap.
    if _is_ubuntu():
        return ["snap", "install", "chromium"] if shutil.which("snap") else None
    return next((command for command in commands if shutil.which(command[0])), None)


def install_hint(*, full: bool = False) -> str:
    """The command to type on this machine to get a Chromium."""
    command = package_command(full=full)
    if command is None:
        return (
            f'"{sys.executable}" -m playwright install --with-deps {"--no-shell" if full else "--only-shell"} chromium'
        )
    return shlex.join(command if command[0] == "brew" or os.geteuid() == 0 else ["sudo", *command])


def _candidates(full: bool) -> Iterator[Path]:
    if not full:
        yield from _commands(_SHELL_COMMANDS)
        yield from _playwright_builds("chromium_headless_shell", _SHELL_PATTERNS)
    # Playwright's build comes first because a snap cannot read an extension or a profile outside the home folder.
    yield from _playwright_builds("chromium", _FULL_PATTERNS)
    yield from _commands(_FULL_COMMANDS)
    yield from _applications(_FULL_APPLICATIONS)
    yield from _commands(_BRANDED_COMMANDS)
    yield from _applications(_BRANDED_APPLICATIONS)


def _commands(names: tuple[str, ...]) -> Iterator[Path]:
    search_path = os.pathsep.join([*os.get_exec_path(), *_UNIX_FOLDERS])
    return (Path(found) for name in names if (found := shutil.which(name, path=search_path)))


def _applications(names: tuple[str, ...]) -> Iterator[Path]:
    folders = [*_APPLICATION_FOLDERS, *filter(None, map(os.environ.get, _WINDOWS_FOLDER_VARIABLES))]
    # Unlike Path.expanduser, this does not raise for an account with no home folder.
    return (Path(os.path.expanduser(folder), name) for name in names for folder in folders)  # noqa: PTH111


def _playwright_builds(name: str, patterns: tuple[str, ...]) -> Iterator[Path]:
    from platformdirs import user_cache_path

    cache = os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or user_cache_path("ms-playwright", False, opinion=False)
    # Revisions are numbers, so the longer name is the newer one.
    for build in sorted(Path(cache).glob(f"{name}-*"), key=lambda path: (len(path.name), path.name), reverse=True):
        for pattern in patterns:
            yield from build.glob(pattern)


def _is_executable(path: Path) -> bool:
    return os.access(path, os.X_OK) and path.is_file()


def _is_ubuntu() -> bool:
    import platform

    try:
        release = platform.freedesktop_os_release()
    except OSError:
        return False
    return "ubuntu" in (release["ID"], *release.get("ID_LIKE", "").split())
