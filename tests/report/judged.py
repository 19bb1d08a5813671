"""Made-up nights that say how each series was judged."""

from benchmark_ops.records import Change, Judgement, Metric
from benchmark_ops.storage.rows import series_of
from tests.history import night, result

NOISY = "its pairs of trials were too noisy"
FIRST = "this is its first run"


def case(name, value=100, unit="ms", role="primary", **judgement):
    """Return a result with one metric, which pairs judged finely unless `judgement` says not."""
    time = Metric(
        value=value,
        unit=unit,
        better="lower",
        role=role,
        smallest_share=0.03,
        judgement=Judgement(**{"method": "pairs", "resolution": 0.021, **judgement}),
    )
    return result(name, 1, metrics={"time": time})


def coarse(name, resolution, **more):
    return case(name, resolution=resolution, limit=NOISY, **more)


def first(name, **more):
    return case(name, method=None, resolution=None, limit=FIRST, **more)


def summary(days_ago, *results, **more):
    """Return a night whose count and coarse lines agree with its results."""
    judged, lines = 0, []
    for measured in results:
        metric = measured.metrics.get("time")
        if metric is None or metric.role == "secondary":
            continue
        judgement = metric.judgement
        if not judgement.limit:
            judged += 1
            continue
        seen = "not judged"
        if judgement.resolution:
            seen = f"only a change of {judgement.resolution:.0%} or more could be seen"
        lines.append(f"{measured.title} time: {seen}, since {judgement.limit}")
    return night(days_ago, *results, judged_series=judged, coarse_series=lines, **more)


def change(verdict, measured, **more):
    """Return a change that night-0 found. It is one of 20%, unless it has no metric."""
    fields = measured.model_dump(include={"benchmark", "environment", "params"})
    fields |= {"id": f"{verdict}-{measured.benchmark}", "finding": verdict, "case_id": measured.id}
    fields |= {"found_in": "night-0", "last_good_run": "night-1", "first_bad_run": "night-0"}
    if verdict == "new_series":
        fields["explanation"] = "It ran on an H200, and before on an H100."
    else:
        fields |= {"series": series_of("demo", measured, "time"), "metric": "time", "unit": "ms"}
        fields |= {"before": 100, "after": 120, "ratio": 1.2, "low": 1.18, "high": 1.22}
        fields |= {"better": "lower", "evidence": "interleaved", "pairs": [(100, 120)]}
    return Change(**fields | more, verdict=verdict, first_bad_started=night(0).started)
