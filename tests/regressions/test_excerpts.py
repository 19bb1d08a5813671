"""`detect` reads an excerpt of the history, and finds just what it would in the whole."""

import numpy as np
import pytest

from benchmark_ops.pipeline import detect as detect_module
from benchmark_ops.pipeline.publish import publish_run
from benchmark_ops.regressions import stored_numbers
from benchmark_ops.regressions.records import detections
from benchmark_ops.regressions.screening.trend import Trend
from tests.regressions.eventful import eventful_nights
from tests.regressions.long_history import (
    operator_results,
    traffic_of_detect,
    write_earlier_nights,
)
from tests.regressions.nights import case, on, timed, verdicts


def detection_from_all_numbers(run):
    begin = Trend.__init__

    def reading_all(trend, *arguments):
        begin(trend, *arguments)
        trend.read(slice(None))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Trend, "__init__", reading_all)
        patch.setattr(detect_module, "latest_excerpt", lambda *_: None)
        patch.setattr(detect_module, "add_excerpt", lambda *_: None)
        patch.setattr(detect_module, "is_detected", lambda *_: False)
        detect_module.detect(run)
    return detections(run).latest


@pytest.mark.slow
@pytest.mark.exhaustive
@pytest.mark.parametrize("seed", [0, 4])
def test_every_night_is_judged_as_if_all_numbers_were_read(nights, monkeypatch, seed):
    monkeypatch.setattr(stored_numbers, "TABLES_FOR_AN_EXCERPT", 1 + seed)
    suspects = 0
    for run in eventful_nights(nights, monkeypatch, seed, count=100):
        detection = detections(run).latest
        assert detection == detection_from_all_numbers(run), run.id
        suspects += len(detection.suspects)
    assert suspects >= 10
    assert len(nights.store.keys("excerpts")) >= 10


@pytest.mark.parametrize("length", [0, 100, -1])
def test_a_truncated_excerpt_is_passed_over(nights, length):
    nights.steady(timed(100))
    [file] = nights.store.local_files(nights.store.keys("excerpts"))
    file.write_bytes(file.read_bytes()[:length])
    assert verdicts(nights.publish(timed(120))) == ["regression"]


def test_a_case_that_the_excerpt_left_out_still_has_its_history(nights):
    for _ in range(4):
        nights.publish(timed(100), case(benchmark="b", **timed(50).metrics))
    for _ in range(2):
        nights.publish(timed(100), only=["a"])
    assert nights.store.keys("excerpts")
    slower = on(case(benchmark="b", **timed(100).metrics))
    [change] = nights.publish(timed(100), slower).changes
    assert (change.benchmark, change.before) == ("b", 50)


@pytest.mark.slow
@pytest.mark.exhaustive
@pytest.mark.xdist_group("google")
def test_a_fresh_worker_downloads_a_tenth_of_a_years_tables(nights, google, tmp_path):
    draw, address = np.random.default_rng(0), google.new_store()
    cases = 480  # a shard's worth; with few, the stand-in's wordy listings outweigh the tables
    write_earlier_nights(nights, operator_results(cases, draw), 365, draw)
    whole = sum(nights.store.sizes("tables/metrics").values())
    received = []
    for number in range(2):
        run = nights.measure(*operator_results(cases, draw))
        received.append(traffic_of_detect(run, address, tmp_path / str(number)).received)
        publish_run(run)
    assert received[0] > whole
    assert received[1] < whole / 10


@pytest.mark.slow
def test_a_night_reads_a_tenth_of_a_years_tables_even_with_suspects(nights, monkeypatch):
    draw = np.random.default_rng(0)
    write_earlier_nights(nights, operator_results(20, draw), 365, draw)
    nights.publish(*operator_results(20, draw))
    run = nights.measure(*operator_results(20, draw, slowed=2))
    fetched, local_files = set(), nights.store.local_files
    monkeypatch.setattr(
        nights.store, "local_files", lambda keys: fetched.update(keys) or local_files(keys)
    )
    detect_module.detect(run)
    assert len(detections(run).latest.suspects) == 4
    assert len(fetched) <= 36
    assert sum(key.startswith("tables/metrics/") for key in fetched) == 1
    assert detections(run).latest == detection_from_all_numbers(run)
