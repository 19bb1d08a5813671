"""Which histories look changed tonight, and whether measuring again bears that out."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

FEWEST_BASELINE_RUNS = 8

Judgement = Literal["persists", "gone", "again", "unclear"]


class History(NamedTuple):
    values: NDArray[np.float64]
    known: tuple[tuple[int, float], ...] = ()
    floor: float = 0


class Suspicion(NamedTuple):
    kind: Literal["tonight", "step", "drift"]
    start: int
    before: float
    after: float
    noise: float = 0


class Shift(NamedTuple):
    before: float
    after: float
    low: float
    high: float


def suspicions(histories: Sequence[History]) -> list[Suspicion | None]:
    return [_suspicion(history) for history in histories]


def _suspicion(history: History) -> Suspicion | None:
    values = history.values
    last = len(values) - 1
    start, level = max(history.known, default=(0, None))
    if last < FEWEST_BASELINE_RUNS or start >= last:
        return None
    before = float(np.median(values[start:-1])) if level is None else level
    noise = max(float(np.median(np.abs(np.diff(values[:-1])))), 3e-4 * abs(before))
    if abs(values[-1] - before) <= max(3 * noise, history.floor):
        return None
    return Suspicion("tonight", last, before, float(values[-1]), noise)


def judge(history: History, suspicion: Suspicion, repeats: Sequence[float]) -> Judgement:
    if (np.median(repeats) - suspicion.before) / (suspicion.after - suspicion.before) < 0.5:
        return "gone"
    return "persists" if len(repeats) >= 2 else "again"


def shift_of(history: History, suspicion: Suspicion, repeats: Sequence[float]) -> Shift:
    after = float(np.median(repeats)) if len(repeats) else suspicion.after
    return Shift(suspicion.before, after, after - 2 * suspicion.noise, after + 2 * suspicion.noise)
