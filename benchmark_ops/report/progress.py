"""The steps log their progress; this shows it."""

import logging
import time
from typing import TextIO

from benchmark_ops.redaction import scrub
from benchmark_ops.report.text import printable


class _Elapsed(logging.Formatter):
    def __init__(self, since: float) -> None:
        super().__init__()
        self._since = since

    def format(self, record: logging.LogRecord) -> str:
        minutes, seconds = divmod(int(record.created - self._since), 60)
        return f"{minutes:3}:{seconds:02}  {printable(scrub(record.getMessage(), {}))}"


def show_progress(stream: TextIO, since: float | None = None) -> None:
    handler = logging.StreamHandler(stream)
    handler.setFormatter(_Elapsed(since or time.time()))
    logger = logging.getLogger("benchmark_ops")
    logger.handlers = [handler]
    logger.setLevel(logging.INFO)
