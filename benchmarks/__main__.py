"""Runs benchmarks by name, one after another. Options after the names go to each of them."""

import pkgutil
import subprocess
import sys
from itertools import takewhile
from pathlib import Path

DEFAULT = "fetching"
FOLDER = Path(__file__).parent


def available() -> list[str]:
    return [
        module.name
        for module in pkgutil.iter_modules([str(FOLDER)])
        if not module.name.startswith("_") and (not module.ispkg or (FOLDER / module.name / "__main__.py").exists())
    ]


def main(arguments: list[str]) -> int:
    known = available()
    usage = f"usage: python -m benchmarks [NAME... | all] [OPTION...]\nnames: {', '.join(known)} (default: {DEFAULT})"
    names = list(takewhile(lambda argument: not argument.startswith("-"), arguments))
    options = arguments[len(names) :]
    if arguments in (["-h"], ["--help"]):
        print(f"{__doc__}\n{usage}")
        return 0
    if unknown := [name for name in names if name not in (*known, "all")]:
        print(f"There is no benchmark called {unknown[0]!r}.\n{usage}", file=sys.stderr)
        return 2
    failed = [
        name
        for name in (known if "all" in names else names or [DEFAULT])
        if subprocess.call([sys.executable, "-m", f"benchmarks.{name}", *options], cwd=FOLDER.parent)
    ]
    if failed:
        print(f"Failed: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
