"""How well `detect` finds known steps in real noise, and how fast it is."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmark_ops.stats.change_points import EVIDENCE, change_points
from perf import TOOL, Figure, quietly, seconds
from perf._histories import MISSING, Labelled, labelled_histories

MARGIN = 2  # points by which a claim may miss its change
THRESHOLDS = (4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0, 12.0)
MOST_FALSE_ALARMS = 0.6  # in 1,000 points
SERIES, POINTS = 10_000, 365


def _tally(series: Labelled, found: list[int]) -> tuple[int, int, int, int]:
    """Return the hits, true changes, claims and points. A claim matches one change at most."""
    unmatched = list(found)
    for change in series.changes:
        near = [claim for claim in unmatched if abs(claim - change) <= MARGIN]
        if near:
            unmatched.remove(near[0])
    return len(found) - len(unmatched), len(series.changes), len(found), len(series.values)


def _score(tallies: np.ndarray) -> tuple[float, float]:
    """Return F1, and the false alarms in 1,000 points."""
    hits, real, claimed, points = tallies.sum(axis=0)
    return 2 * hits / (real + claimed), 1000 * (claimed - hits) / points


def _best_threshold(tallies: dict[float, np.ndarray], is_training: np.ndarray) -> float:
    """Return the threshold with the best F1 among those with few false alarms, or the strictest."""
    allowed = {}
    for threshold in THRESHOLDS:
        f1, false_alarms = _score(tallies[threshold][is_training])
        if false_alarms <= MOST_FALSE_ALARMS:
            allowed[threshold] = f1
    return max(allowed, key=allowed.get, default=max(THRESHOLDS))


def _accuracy(histories: list[Labelled]) -> Iterator[Figure]:
    values = [series.values for series in histories]
    tallies = {
        threshold: np.array(list(map(_tally, histories, change_points(values, threshold))))
        for threshold in {*THRESHOLDS, EVIDENCE}
    }
    sources = np.array([series.source for series in histories])
    held_out, chosen = [], []
    for source in np.unique(sources):
        threshold = _best_threshold(tallies, sources != source)
        chosen.append(threshold)
        held_out.append(tallies[threshold][sources == source])
    shown = "F1 {:.3f}, {:.2f} false alarms per 1,000 points".format
    yield Figure(
        "each source held out in turn",
        shown(*_score(np.concatenate(held_out))),
        f"the other sources chose thresholds of {min(chosen):g} to {max(chosen):g}",
        "0.60 and 0.6",
    )
    yield Figure("at the default", shown(*_score(tallies[EVIDENCE])), f"threshold {EVIDENCE:g}")


def _years(histories: list[Labelled]) -> np.ndarray:
    """Return a year of noise for each series, real if there is some. Half have a step."""
    random = np.random.default_rng(0)
    flats = [series.values for series in histories if not series.changes]
    if flats:
        years = np.array([np.resize(flats[row % len(flats)], POINTS) for row in range(SERIES)])
    else:
        years = random.normal(100, 1, (SERIES, POINTS))
    for row in np.flatnonzero(random.random(SERIES) < 0.5):
        years[row, random.integers(POINTS) :] *= random.choice([0.8, 0.95, 1.05, 1.2])
    return years


def figures(scratch: Path) -> Iterator[Figure]:
    histories = labelled_histories()
    if histories:
        yield from _accuracy(histories)
    else:
        yield MISSING

    years, file = _years(histories), scratch / "series.jsonl"
    lines = (json.dumps({"id": row, "values": year.tolist()}) for row, year in enumerate(years))
    file.write_text("\n".join(lines))
    shape = f"{SERIES:,} series of {POINTS} points"
    noise = f"{'real' if histories else 'normal'} noise, half with a step"
    took = seconds(lambda: quietly(TOOL, "detect", file), 3)
    yield Figure(f"`detect` on {shape}", f"{took:.1f} s", noise, "under 10 s")
