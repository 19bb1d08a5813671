"""Changes made up for tests."""

from datetime import UTC, datetime

from benchmark_ops.records import Change, Difference


def change(verdict="regression", **fields):
    """Return a change of a time from 100 to 200 ms, but for `fields`."""
    usual = {
        **{"id": "id", "finding": "finding", "case_id": "case", "series": "series"},
        **{"benchmark": "a", "environment": "default", "params": {}},
        **{"found_in": "bad", "last_good_run": "good", "first_bad_run": "bad"},
        "first_bad_started": datetime(2026, 1, 1, tzinfo=UTC),
        **{"metric": "time", "unit": "ms", "better": "lower", "before": 100, "after": 200},
    }
    return Change(verdict=verdict, **usual | fields)


def differing(kind, name="x", before="1", after="2"):
    return (Difference(kind=kind, name=name, before=before, after=after),)
