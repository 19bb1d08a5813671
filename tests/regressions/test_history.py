"""What a night is compared with: units, broken values, gaps and wrong clocks."""

import pytest

from benchmark_ops.pipeline.publish import publish, publish_run
from benchmark_ops.pipeline.summarize import summarize
from benchmark_ops.records import Metric, ProfiledResult
from benchmark_ops.regressions.records import detection_of
from benchmark_ops.report.terminal import print_summary
from benchmark_ops.storage.parquet import publications_of, read_table, table_files
from benchmark_ops.storage.rows import publication_id, series_of
from tests.regressions.nights import case, timed, verdicts

SET_ASIDE = "flaky"


def stored_series(nights):
    files = table_files(nights.store, "metrics", "demo", publications_of(nights.store, "demo"))
    return [read_table(file, ["series"])["series"][0].as_py() for file in files.values()]


def told_wrongly(nights, result, like, **fields):
    """Publish a night with a change such as 0.2.0 made of unconverted or broken values."""
    run = nights.begin(result, takes_place=False, confirms=False)
    where = {"found_in": run.id, "first_bad_run": run.id, "first_bad_started": run.request.started}
    where |= {"id": run.id, "last_good_run": f"night-{nights.count - 1}", "level": fields["after"]}
    change = like.model_copy(update=where | fields)
    as_then = {"changes": (change,), "results": (ProfiledResult(**dict(result)),)}
    publish(nights.store, summarize(run).model_copy(update=as_then))


def test_a_series_goes_on_across_a_unit_that_can_be_converted(nights):
    nights.steady(timed(900, "us"))
    assert verdicts(nights.publish(timed(0.9, "ms"))) == []
    [change] = nights.publish(timed(0.0018, "s")).changes
    assert (change.verdict, change.unit) == ("regression", "s")
    assert (change.before, change.ratio) == pytest.approx((0.0009, 2))
    later = nights.publish(timed(1800, "us"))
    assert (later.changes, later.open_changes) == ((), (change,))
    assert verdicts(nights.publish(timed(1600, "us"))) == ["improvement"]
    assert verdicts(nights.publish(timed(0.9, "ms"))) == ["recovered"]
    assert set(stored_series(nights)) == {change.series}


@pytest.mark.parametrize(("old", "new"), [("ms", "cycles"), (None, "ms"), ("ms", None)])
def test_a_unit_that_cannot_be_converted_begins_a_series_and_says_so_once(nights, capsys, old, new):
    nights.steady(timed(100, old))
    first = nights.publish(timed(5, new))
    print_summary(first, "")
    said = f"{old or 'no unit'} cannot be converted to {new or 'no unit'}"
    assert f"new series: a [default] time: {said}" in capsys.readouterr().out
    for summary in [
        nights.publish(timed(100, old)),
        *(nights.publish(timed(5, new)) for _ in range(7)),
    ]:
        assert (summary.changes, summary.new_series) == ((), ())
    [change] = nights.publish(timed(10, new)).changes
    plain = series_of("demo", timed(1), "time")
    assert (first.changes, change.before) == ((), pytest.approx(5))
    assert change.series.startswith(f"{plain}-")
    assert stored_series(nights) == [plain] * 8 + [change.series, plain] + [change.series] * 8


def test_a_recovery_told_from_a_broken_value_is_taken_back(nights):
    nights.steady(timed(100))
    [real] = nights.publish(timed(150)).changes
    broken = timed(-1, is_positive=False)
    told_wrongly(nights, broken, real, verdict="recovered", before=150, after=-1, closes=(real.id,))
    told_wrongly(nights, timed(150), real, before=-1, after=150)
    tonight = nights.publish(timed(150))
    assert (tonight.changes, tonight.open_changes) == ((), (real,))
    assert nights.still_open() == [real]


def test_a_slowdown_that_was_told_as_an_improvement_in_another_unit_is_told_again(nights):
    nights.steady(timed(450, "us"))
    [like] = nights.publish(timed(900, "us")).changes
    nights.publish(timed(900, "us"))
    wrong = {"verdict": "improvement", "unit": "ms", "before": 900, "after": 1.8}
    told_wrongly(nights, timed(1.8), like, **wrong)
    [change] = nights.publish(timed(1.8)).changes
    assert (change.verdict, change.ratio) == ("regression", pytest.approx(2))


@pytest.mark.parametrize("better", ["higher", None])
def test_a_regression_is_no_longer_open_once_its_direction_is_corrected(nights, better):
    nights.steady(timed(100))
    assert verdicts(nights.publish(timed(200))) == ["regression"]
    tonight = nights.publish(timed(200, better=better))
    assert (tonight.changes, tonight.open_changes, nights.still_open()) == ((), (), [])


@pytest.mark.parametrize(
    ("spec", "told"),
    [
        ({"role": "watched", "better": None}, ["shift"]),
        ({"role": "secondary", "smallest_share": 0.1}, ["regression"]),
        ({"role": "secondary", "smallest_amount": 101}, []),
        ({"role": "informational"}, []),
    ],
)
def test_a_metrics_own_record_says_whether_it_is_tested(nights, spec, told):
    nights.steady(timed(100, **spec))
    run = nights.begin(timed(200, **spec))
    assert verdicts(publish_run(run)) == told
    for suspect in detection_of(run).suspects:
        assert suspect.is_secondary == (spec["role"] == "secondary")


@pytest.mark.parametrize("role", ["primary", "watched"])
@pytest.mark.parametrize("is_null", [False, True])
@pytest.mark.parametrize(
    "between", [[], [case("skipped"), case("failed"), case(quarantine=SET_ASIDE)]]
)
def test_a_metric_that_is_no_longer_reported_is_missing_once(nights, role, is_null, between):
    for result in [timed(1, role=role), *between]:
        nights.publish(result)
    without = timed(None, role=role) if is_null else case()
    [change] = nights.publish(without).changes
    assert (change.verdict, change.explanation) == ("missing", "it no longer reports time")
    assert verdicts(nights.publish(without)) == []


def test_a_meter_that_is_gone_is_not_missing(nights):
    nights.publish(case(joules=Metric(value=1), startup_time=Metric(value=1, role="secondary")))
    assert verdicts(nights.publish(case())) == []


@pytest.mark.parametrize(
    "gap",
    [case("skipped"), case("lost"), case("failed", quarantine=SET_ASIDE), case(benchmark="b")],
)
@pytest.mark.parametrize("length", [1, 3])
def test_a_case_that_fails_after_a_gap_is_a_new_failure_once(nights, gap, length):
    for result in [case(), *[gap] * length]:
        nights.publish(result)
    assert "new_failure" in verdicts(nights.publish(case("failed")))
    for result in (case("failed"), case("skipped"), case("lost"), case("failed")):
        assert verdicts(nights.publish(result)) == []


def test_a_case_that_fails_at_once_is_told_only_in_a_suite_with_a_history(nights):
    assert verdicts(nights.publish(case("failed"))) == []
    [change] = nights.publish(case("failed"), case("failed", "b")).changes
    assert (change.verdict, change.benchmark, change.last_good_run) == (
        "new_failure",
        "b",
        "night-1",
    )


def test_a_failure_in_a_run_that_was_published_without_detect_is_told_by_the_next(nights):
    nights.publish(case())
    run = nights.begin(case("failed"))
    nights.store.delete(f"{run.folder}/detections/000001.json")
    assert verdicts(publish_run(run)) == []
    assert verdicts(nights.publish(case("failed"))) == ["new_failure"]


def test_a_partial_run_does_not_hide_a_skipped_case(nights):
    nights.publish(case())
    assert verdicts(nights.publish(case("skipped"), only=("a",))) == []
    assert verdicts(nights.publish(case("skipped"))) == ["missing"]


@pytest.mark.parametrize(("days_off", "takes_place"), [(365, True), (-365, True), (365, False)])
def test_a_wrong_clock_hides_no_change_and_silences_no_series(nights, days_off, takes_place):
    nights.steady(timed(100))
    [first] = nights.publish(timed(150), days_off=days_off, takes_place=takes_place).changes
    after = nights.publish(timed(150))
    assert (after.changes, after.open_changes) == ((), (first,))
    last = nights.publish(timed(300))
    assert [(change.verdict, round(change.before)) for change in last.changes] == [
        ("regression", 150)
    ]
    assert publications_of(nights.store, "demo")[-2:] == list(map(publication_id, (after, last)))


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("result", [timed(200), case("failed")])
def test_of_two_runs_at_once_the_first_to_publish_has_the_change(nights, step, result):
    nights.steady(timed(100))
    first, second = [nights.begin(result) for _ in range(2)][::step]
    assert len(summarize(second).changes) == 1  # stored, and not yet published
    [change] = publish_run(first).changes
    later = publish_run(second)
    assert (later.changes, list(later.open_changes)) == ((), nights.still_open())
    assert nights.still_open() == ([] if result.failed else [change])
    assert publish_run(first).changes == (change,)
    assert verdicts(nights.publish(result)) == []
