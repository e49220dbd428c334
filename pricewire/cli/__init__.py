"""The command line. Its modules import what is heavy inside their commands, so that `--help` is quick."""

import gc
import io
import os
import sys

from pricewire.core.errors import BadInput, PricewireError, SettingsError
from pricewire.runtime.priority import lower_priority


def main() -> None:
    from pricewire.cli.app import app
    from pricewire.cli.output import warn

    # Batches make many short-lived objects; at the default threshold the collector takes a fifth of the time.
    gc.set_threshold(20_000, 20, 20)
    if sys.argv[1:2] in (["import"], ["export"], ["backup"]):  # long jobs, beside a server that people wait for
        lower_priority(5)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # shops' text, on a terminal that knows only ASCII
    try:
        app(prog_name="pricewire")
    except PricewireError as error:
        warn(f"pricewire: {error}")
        sys.exit(2 if isinstance(error, SettingsError | BadInput) else 1)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
