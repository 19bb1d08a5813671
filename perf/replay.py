"""Detect and confirm together, replayed night by night on real noise.

The nights are a flat stretch of a real history, in their real order. A repeat is any other night
of that stretch, at tonight's true level, and costs as much as a nightly measurement. Every metric
is its own case, the budget never ends, and there is no old build to compare with. Both directions
count, so any alert on a flat stretch is false, even where the stretch has a small real shift.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmark_ops.stats.new_level import Shift, shift_of
from benchmark_ops.stats.series_history import FEWEST_BASELINE_RUNS, SeriesHistory
from benchmark_ops.stats.suspects import judge, suspicions
from perf import Figure
from perf._histories import MISSING, Labelled, labelled_histories

STEP = 5  # times the noise
DRIFT_NIGHTS = 40
PASSES = 8


class Scenario(NamedTuple):
    name: str
    baseline: int | None = None  # the runs before a step; otherwise any number from 8
    stickiness: float = 0  # the chance that a repeat has the noise of the measurement before it


SCENARIOS = (
    Scenario("independent repeats"),
    Scenario("half of the repeats copy the one before", stickiness=0.5),
    Scenario("8 baseline runs", baseline=FEWEST_BASELINE_RUNS),
)


class Replay:
    def __init__(self, flat: np.ndarray, factors: np.ndarray, stickiness: float, random) -> None:
        self.flat, self.factors, self.stickiness, self.random = flat, factors, stickiness, random
        self.values = flat * factors
        self.known: tuple[tuple[int, float], ...] = ()
        self.repeats = 0

    def alert(self, night: int, first: int = 0) -> Shift | None:
        """Return the shift that is told on a night, if any, given the history from `first`."""
        history = SeriesHistory(self.values[first : night + 1], self.known)
        [suspicion] = suspicions([history])
        if suspicion is None:
            return None
        repeats, drawn, judgement = [], night, "again"
        while judgement == "again":
            if self.random.random() >= self.stickiness:
                drawn = (night + self.random.integers(1, len(self.flat))) % len(self.flat)
            repeats.append(self.flat[drawn] * self.factors[night])
            judgement = judge(history, suspicion, repeats)
        self.repeats += len(repeats)
        if judgement != "persists":
            return None
        shift = shift_of(history, suspicion, repeats)
        self.known += ((suspicion.start, shift.after),)
        return shift


def _factor(series: Labelled, random) -> float:
    """Return a step up or down. It is on a log scale, as the noise in the file is."""
    return np.exp(STEP * series.noise * random.choice([-1, 1]))


def quiet_nights(flats: list[Labelled], scenario: Scenario, passes: int) -> tuple[int, int, int]:
    """Return the nights, false alerts and repeats when nothing changes."""
    random = np.random.default_rng(0)
    nights = alerts = repeats = 0
    for series in flats * passes:
        replay = Replay(series.values, np.ones(len(series.values)), scenario.stickiness, random)
        for night in range(FEWEST_BASELINE_RUNS, len(series.values)):
            first = 0
            if scenario.baseline:
                first = night - scenario.baseline
                replay.known = ()
            if replay.alert(night, first):
                alerts += 1
            nights += 1
        repeats += replay.repeats
    return nights, alerts, repeats


def steps(flats: list[Labelled], scenario: Scenario, passes: int) -> tuple[np.ndarray, float]:
    """Return the night on which each step was told, or infinity; and the intervals' coverage."""
    random = np.random.default_rng(1)
    delays, held = [], []
    for series in flats * passes:
        count, factor = len(series.values), _factor(series, random)
        start = int(random.integers(FEWEST_BASELINE_RUNS, count - 2))
        first = start - scenario.baseline if scenario.baseline else 0
        factors = np.where(np.arange(count) < start, 1, factor)
        replay = Replay(series.values, factors, scenario.stickiness, random)
        delays.append(np.inf)
        for delay in (1, 2, 3):
            shift = replay.alert(start + delay - 1, first)
            if shift and (shift.after > shift.before) == (factor > 1):
                delays[-1] = delay
                held.append(shift.low <= shift.before * factor <= shift.high)
                break
    return np.array(delays), float(np.mean(held))


def drifts(flats: list[Labelled]) -> np.ndarray:
    """Return the night of each steady drift on which it was first told, or infinity."""
    random = np.random.default_rng(2)
    delays = []
    for series in flats:
        start = len(series.values) - DRIFT_NIGHTS
        progress = (np.arange(len(series.values)) - start + 1).clip(0) / DRIFT_NIGHTS
        replay = Replay(series.values, _factor(series, random) ** progress, 0, random)
        told = (night + 1 for night in range(DRIFT_NIGHTS) if replay.alert(start + night))
        delays.append(next(told, np.inf))
    return np.array(delays)


def figures(scratch: Path) -> Iterator[Figure]:
    flats = [series for series in labelled_histories() if not series.changes]
    if not flats:
        yield MISSING
        return
    for scenario in SCENARIOS:
        delays, held = steps(flats, scenario, 3 * PASSES)
        yield Figure(
            f"{scenario.name}: steps of {STEP}× the noise told",
            f"{np.mean(delays == 1):.1%} on night 1, {np.mean(delays <= 3):.1%} by night 3",
            f"{len(delays):,} steps; the 95% interval held {held:.1%}",
            "90% and 99%",
        )
        nights, alerts, repeats = quiet_nights(flats, scenario, PASSES)
        yield Figure(
            f"{scenario.name}: false alerts in 10,000 series-nights",
            f"{10_000 * alerts / nights:.2f}, for {repeats / nights:.1%} more machine time",
            f"{alerts} in {nights:,}",
            "under 1, for under 25%",
        )
    delays = drifts(flats)
    yield Figure(
        f"drift of {STEP}× the noise over {DRIFT_NIGHTS} nights told",
        f"{np.isfinite(delays).mean():.1%} by its end",
        f"half by night {np.median(delays):.0f}",
    )
