import json

import pytest

from tests.kinds.harnesses.sources import by_case, google_program, value_of

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("arguments", [[], ["--benchmark_filter=-Crash"]])
def test_units_counters_and_errors_are_kept_and_a_crash_fails_only_its_case(project, arguments):
    (project.folder / "my kernels").symlink_to(google_program())
    keys = {"arguments": arguments, "metrics": {"blocks": {"better": "lower"}}, "trials": 1}
    project.write({"name": "native", "google_benchmark": "my kernels", **keys})
    results = by_case(project.summary(exit_status=1))

    copy = results["BM_Copy/2/manual_time"]
    rate = copy["metrics"]["bytes_per_second"]
    assert (rate["value"], rate["unit"]) == (pytest.approx(500_000), "B/s")
    assert rate["role"] == "informational"
    assert (value_of(copy, "blocks"), copy["labels"]) == (7, {"label": "plain"})
    assert "role" not in copy["metrics"]["blocks"]
    times = {
        "BM_Copy/2/manual_time": 0.002,
        "BM_Copy/20/manual_time": 0.02,
        "BM_Odd<int*, a+b>[0]/3/repeats:2/manual_time": 0.003,
        "BM_Twin/iterations:1/manual_time": 0.004,
        "BM_Twin/iterations:1/manual_time #2": 0.004,
    }
    assert value_of(results["BM_Twin/iterations:1/manual_time #2"], "twin") == 2
    assert {name: value_of(results.pop(name)) for name in times} == pytest.approx(times)
    assert results["BM_Sum/100"]["status"] == "ok"  # though it has no `blocks`
    assert value_of(results.pop("BM_Sum/100")) < value_of(results.pop("BM_Sum/10000"))
    if not arguments:
        assert "SIGABRT" in results.pop("BM_Crash")["cause"]
    assert {name: (it["status"], it["cause"]) for name, it in results.items()} == {
        "BM_Error": ("failed", "no input file"),
        "BM_Skip": ("skipped", "needs AVX-1024"),
    }


def test_two_builds_take_turns(project):
    benchmark = {"name": "native", "google_benchmark": str(google_program()), "environment": "old"}
    project.write(benchmark, environments={"old": {}, "new": {"env": {"SLOWER": "1.25"}}})
    sides = "--baseline", "old", "--candidate", "new", "--only", "BM_Copy", "--only", "BM_Skip"
    done = project.call("compare", project.file, *sides, "--json", exit_status=3)
    *copies, skipped = json.loads(done.stdout)["comparisons"]
    assert [(row["ratio"], row["turns"]) for row in copies] == [(pytest.approx(1.25), "steps")] * 2
    assert skipped["verdict"] == "skipped"


@pytest.mark.parametrize(
    ("program", "cause"),
    [("build/absent", "there is no program build/absent"), ("true", "there is no benchmark in")],
)
def test_another_program_says_why_it_has_no_cases(project, program, cause):
    project.write({"name": "native", "google_benchmark": program})
    assert cause in project.run(exit_status=1)["native"]["cause"]
