"""Structured logs on standard error. A `trace` field follows one view to its alert."""

import json
import logging
import sys
from contextlib import suppress

import orjson
import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

from pricewire.core.settings import Settings
from pricewire.runtime.terminal import terminal_safe


class _StandardError:
    def write(self, line: str) -> None:
        # A full disk or a closed pipe loses the log line, but must not stop the work.
        with suppress(OSError, ValueError):
            sys.stderr.write(f"{line}\n")
            sys.stderr.flush()

    debug = info = warning = error = critical = write


def configure_logs(settings: Settings) -> None:
    as_text = settings.log_format == "text" or (settings.log_format == "auto" and sys.stderr.isatty())
    stamp: list[Processor] = [structlog.processors.add_log_level, structlog.processors.TimeStamper("iso")]
    # Plain tracebacks: the rich ones print local variables, and so secrets.
    console = structlog.dev.ConsoleRenderer(sys.stderr.isatty(), exception_formatter=structlog.dev.plain_traceback)
    render: list[Processor] = (
        [_without_control_sequences, console] if as_text else [structlog.processors.format_exc_info, _as_json]
    )
    structlog.configure(
        processors=[*stamp, *render],
        wrapper_class=structlog.make_filtering_bound_logger(settings.log_level),
        logger_factory=lambda *_: _StandardError(),
        cache_logger_on_first_use=True,
    )
    libraries = logging.StreamHandler()
    formatter = structlog.stdlib.ProcessorFormatter
    libraries.setFormatter(formatter(foreign_pre_chain=stamp, processors=[formatter.remove_processors_meta, *render]))
    logging.basicConfig(level=logging.WARNING, handlers=[libraries], force=True)
    # These warn of what we handle and report ourselves, and Apprise quotes targets, which are secrets.
    for name in ("apprise", "kafka", "sqlalchemy.pool"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    logging.getLogger("apscheduler").setLevel(logging.ERROR)


def _without_control_sequences(_logger: WrappedLogger, _level: str, entry: EventDict) -> EventDict:
    return {name: terminal_safe(value) if isinstance(value, str) else value for name, value in entry.items()}


def _as_json(_logger: WrappedLogger, _level: str, entry: EventDict) -> str:
    with suppress(orjson.JSONEncodeError):
        # orjson is faster, but it leaves non-ASCII control characters unescaped and refuses lone surrogates.
        if (line := orjson.dumps(entry, default=str)).isascii():
            return line.decode()
    return json.dumps(entry, default=str)
