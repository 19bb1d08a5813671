"""The table of steps, and those who read it."""

import pytest

from benchmark_ops.cluster.job_table import JOBS
from benchmark_ops.errors import StepFailed
from benchmark_ops.pipeline import profile, steps
from benchmark_ops.pipeline.in_order import run_steps
from benchmark_ops.pipeline.start import start
from benchmark_ops.pipeline.verdict import verdict
from benchmark_ops.records import Capture, Options
from benchmark_ops.storage.store import open_store
from benchmark_ops.storage.warehouse import open_warehouse
from tests.project import command


@pytest.mark.parametrize("order", [steps.NIGHT, steps.COMPARISON])
def test_each_step_names_real_functions_and_gets_its_items_from_an_earlier_one(order):
    earlier = ["start"]
    for step in order:
        names = [step.function, step.failures, step.unfinished, step.items and step.items.function]
        assert all(callable(steps._function(name)) for name in names if name)
        assert not step.items or step.items.known_after in earlier
        earlier.append(step.name)


def test_each_step_that_runs_in_a_pod_has_a_job():
    assert JOBS.keys() == {name for name, step in steps.STEPS.items() if step.in_pod}


def test_a_run_whose_profile_breaks_is_published_and_then_fails(project, monkeypatch):
    project.write(command("a", "true"))
    store = open_store(str(project.store))
    run = start(store, project.file, Options())
    store.create(f"{run.folder}/cases/a/b/capture.json", Capture().model_dump_json().encode())
    monkeypatch.setattr(profile, "_kernel_table", lambda *_: 1 / 0)
    assert run_steps(run).results[0].status == "ok"
    assert len(store.keys("tables/runs")) == 1
    with pytest.raises(StepFailed, match=r"^`profile` did not finish[^;]*$"):
        verdict(run, open_warehouse(store))
