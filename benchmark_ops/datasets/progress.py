"""A progress bar on a terminal, and a line now and then in a log."""

import logging
import sys
import time
from typing import Self

from rich import progress
from rich.console import Console

log = logging.getLogger(__name__)

_LOG_SECONDS = 10
_REDRAW_SECONDS = 0.2  # as often as an eye can follow


class Progress:
    def __init__(self, doing: str, total: int, unit: str) -> None:
        self._doing, self._unit = doing, unit
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TextColumn("{task.fields[state]}"),
            console=Console(stderr=True),
            transient=True,
            disable=not sys.stderr.isatty(),
        )
        self._task = self._bar.add_task(doing, total=total or None, state="")
        self._total, self._completed = total, 0
        self._started = self._shown = self._logged = time.monotonic()

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def advance(self, amount: int) -> None:
        self._completed += amount
        now = time.monotonic()
        if now - self._shown < _REDRAW_SECONDS or not self._completed:
            return
        self._shown = now
        state = self._describe(rate=self._completed / (now - self._started))
        self._bar.update(self._task, completed=self._completed, state=state)
        if self._bar.disable and now - self._logged > _LOG_SECONDS:
            self._logged = now
            log.info("  %s: %s", self._doing, state)

    def _describe(self, rate: float) -> str:
        speed = f"{rate:,.0f} {self._unit}/s"
        if self._unit == "B":
            speed = f"{rate / 1e6:,.0f} MB/s"
        if not self._total:
            return speed
        remaining = max(0, self._total - self._completed)
        minutes, seconds = divmod(int(remaining / rate), 60)
        return f"{self._completed / self._total:.0%}, {speed}, {minutes}:{seconds:02} left"
