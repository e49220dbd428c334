"""For benchmarks that run the server in their own process."""

import tempfile
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

from benchmarks.harness.report import Scorecard
from pricewire.core.settings import Settings
from pricewire.runtime.logs import configure_logs
from pricewire.runtime.tasks import run_loop


def report_on_empty_home(measure: Callable[..., Coroutine[Any, Any, Scorecard]], *sizes: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(home=Path(folder), log_level="error")
        configure_logs(settings)
        run_loop(measure(settings, *sizes)).print()
