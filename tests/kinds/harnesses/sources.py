"""Benchmarks as their own tools' users write them."""

import functools
from pathlib import Path

from tests.services.programs import call, from_conda_forge, installed

# A clock that only the benchmarks move, so that every time is exact.
CLOCK = """
import os
now = 0.0
def clock():
    return now
def spend(seconds):
    global now
    now += seconds * float(os.environ.get("SLOWER", 1))
def note(text):
    with open(os.environ["TEST_MARK"] + "/suite/events.log", "a") as file:
        print(text, file=file)
"""


def by_case(summary):
    return {result["params"].get("case"): result for result in summary["results"]}


def value_of(result, metric="step_time"):
    return result["metrics"][metric]["value"]


@functools.cache
def google_program():
    library = installed("google-benchmark", lambda it: from_conda_forge(it, "benchmark=1.9"))
    source = Path(__file__).with_name("kernels.cc")

    def build(folder):
        folder.mkdir()
        flags = [f"-I{library}/include", f"-L{library}/lib", f"-Wl,-rpath,{library}/lib"]
        call("g++", source, *flags, "-lbenchmark", "-o", folder / "kernels")

    return installed(f"google-kernels-{source.stat().st_size}", build) / "kernels"
