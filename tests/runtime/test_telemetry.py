"""The real NVML bindings, against a stand-in for the driver's library."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from benchmark_ops.runtime.machine import rapl
from benchmark_ops.runtime.machine.telemetry import Monitor
from benchmark_ops.runtime.stepping import Span, step_until_steady
from tests.project import command


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    if not shutil.which("cc"):
        pytest.skip("the stand-in for NVML needs a C compiler")
    folder, source = tmp_path_factory.mktemp("nvml"), Path(__file__).with_name("fake_nvml.c")
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-o", folder / "libnvidia-ml.so.1", source], check=True
    )
    return folder


@pytest.fixture
def on_gpus(project, driver):
    def run(gpus=1, **variables):
        project.variables |= {"LD_LIBRARY_PATH": str(driver), **variables}
        project.write(
            command("b", "echo $CUDA_VISIBLE_DEVICES > seen; sleep 0.9", resources={"gpus": gpus})
        )
        return project.run()["b"]

    return run


def watts(result):
    return result["metrics"]["joules"]["value"] / result["metrics"]["wall_time"]["value"]


@pytest.mark.slow
def test_readings_are_in_plain_units_and_energy_comes_from_the_counter(project, on_gpus):
    result = on_gpus(FAKE_REASONS="3")  # idle, and clocks set by an administrator
    assert {
        name[5:]: r["max"] for name, r in result["telemetry"].items() if name.startswith("gpu0")
    } == {
        "utilization": 97,
        "memory": 3 << 30,
        "power": 250,
        "temperature": 61,
        "clock": 1980,
        "memory_clock": 2619,
        "pcie_generation": 5,
        "pcie_width": 16,
    }
    assert watts(result) == pytest.approx(300, rel=0.15)
    assert result["metrics"]["peak_gpu_memory"]["value"] == 3 << 30
    assert (
        result["provenance"]["hardware"].items() >= {"kind": "1 × H100", "driver": "580.95"}.items()
    )
    assert (result["flags"], project.lines("seen")) == ([], ["GPU-0-abc"])


@pytest.mark.slow
def test_a_card_without_a_counter_falls_back_on_its_power(project, on_gpus):
    result = on_gpus(CUDA_VISIBLE_DEVICES="1,0")
    assert (result["provenance"]["hardware"]["kind"], project.lines("seen")) == (
        "1 × Tesla P100",
        ["GPU-1-abc"],
    )
    assert watts(result) == pytest.approx(250, rel=0.15)


@pytest.mark.slow
def test_what_a_mig_slice_cannot_tell_is_null(project, on_gpus):
    result = on_gpus(CUDA_VISIBLE_DEVICES="MIG-11")
    assert result["telemetry"]["gpu0_power"] is result["telemetry"]["gpu0_utilization"] is None
    assert "joules" not in result["metrics"]
    assert project.lines("seen") == ["MIG-11-abc"]


@pytest.mark.slow
def test_a_card_at_its_ordinary_power_cap_is_not_throttled(on_gpus):
    assert on_gpus(FAKE_REASONS=str(0x4))["flags"] == []


@pytest.mark.slow
def test_a_throttled_or_shared_gpu_is_flagged_and_its_samples_are_kept(project, on_gpus):
    result = on_gpus(FAKE_REASONS=str(0x24), FAKE_MILLIWATTS_LESS="200000", FAKE_PROCESSES="1")
    flags = ["shared", "throttled: heat", "throttled: power cap"]
    assert (result["status"], result["flags"]) == ("ok", flags)
    assert json.loads(project.artifact(result, "telemetry.json"))["samples"][0]["flags"] == flags
    assert project.query("SELECT throttled, shared FROM results") == [
        {"throttled": True, "shared": True}
    ]


@pytest.mark.parametrize(
    "variables",
    [{"CUDA_VISIBLE_DEVICES": ""}, {"CUDA_VISIBLE_DEVICES": "0,-1,1"}, {"FAKE_INIT_ERROR": "9"}],
)
@pytest.mark.slow
def test_hidden_gpus_and_a_missing_driver(on_gpus, variables):
    assert on_gpus(2, **variables)["status"] == "skipped"


@pytest.mark.slow
def test_a_cpu_trial_among_busy_strangers_is_flagged(project):
    spin = ["sh", "-c", "while :; do :; done"]
    strangers = [subprocess.Popen(spin) for _ in range(os.cpu_count())]
    try:
        project.write(command("b", "sleep 0.7"))
        assert project.run()["b"]["flags"] == ["shared: other processes kept the CPUs busy"]
    finally:
        for stranger in strangers:
            stranger.kill()
            stranger.wait()


def test_rapl_adds_packages_and_memory_across_a_wrap(tmp_path, monkeypatch):
    monkeypatch.setattr(rapl, "POWERCAP", tmp_path)
    domains = {"0": "package-0", "0:0": "core", "0:1": "dram", "1": "psys"}

    def write(file, value):
        for number, name in domains.items():
            (tmp_path / f"intel-rapl:{number}").mkdir(exist_ok=True)
            (tmp_path / f"intel-rapl:{number}" / file).write_text(str(value or name))

    write("name", None)
    write("max_energy_range_uj", 10_000_000)
    write("energy_uj", 9_000_000)
    meter = rapl.Rapl()
    write("energy_uj", 2_000_000)
    assert meter.joules() == 6


def test_a_models_power_leaves_out_its_warm_up(monkeypatch):
    class Scripted:
        clock = joules = steps = 0

        def ask(self, request):
            times = []
            for _ in range(request["count"]):
                seconds, watts = (1, 50) if self.steps < 3 else (0.01, 400)
                self.steps, self.clock = self.steps + 1, self.clock + seconds
                self.joules += seconds * watts
                times.append(seconds)
            return {"times": times, "waits": times}

    trial, monitor = Scripted(), Monitor([])
    monkeypatch.setattr(monitor, "joules", lambda: trial.joules)
    monkeypatch.setattr(
        "benchmark_ops.runtime.stepping.time", type("Clock", (), {"monotonic": lambda: trial.clock})
    )
    steps = step_until_steady(trial, monitor, Span(0.1, 0.1))
    assert (steps.warmup, steps.watts) == (3, pytest.approx(400))
