import functools
import itertools
import json
from pathlib import Path

import numpy as np
import pytest

from benchmark_ops.worker.frameworks import FRAMEWORKS, spellings_of
from benchmark_ops.worker.frameworks.mxnet.spellings import EXCLUDED
from benchmark_ops.worker.operators import CATALOGUE
from tests.project import run_script

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("operators")]


@functools.cache
def probe(framework):
    return json.loads(
        run_script(
            framework, Path(__file__).with_name("operator_probe.py"), framework
        ).splitlines()[-1]
    )


def timed(framework):
    return {key.split()[0] for key in probe(framework)["found"]}


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_every_operator_runs_forward_and_backward_on_inputs_in_its_domain(framework):
    assert probe(framework)["problems"] == {}
    assert [
        key for key, values in probe(framework)["found"].items() if not np.isfinite(values).all()
    ] == []
    assert len({spellings_of(framework)[name] for name in timed(framework)}) >= 150


def test_every_public_mxnet_operator_is_timed_or_excluded_with_a_reason():
    public = {name for name in probe("mxnet")["registry"] if not name.startswith("_")}
    assert public - timed("mxnet") == EXCLUDED.keys()
    assert len(public & timed("mxnet")) >= 240


def have_one_distribution(ours, theirs):
    spread = np.std(ours)
    have_one_mean = abs(np.mean(ours) - np.mean(theirs)) < 0.15 * spread
    return have_one_mean and np.std(theirs) == pytest.approx(spread, rel=0.2)


def are_close(ours, theirs):
    return len(ours) == len(theirs) and np.allclose(ours, theirs, 2e-3, 1e-4 * np.abs(ours).max())


@pytest.mark.parametrize(("one", "other"), list(itertools.combinations(FRAMEWORKS, 2)))
def test_the_frameworks_compute_the_same_values(one, other):
    different = []
    for key in sorted(probe(one)["found"].keys() & probe(other)["found"].keys()):
        our_size, *ours = probe(one)["found"][key]
        their_size, *theirs = probe(other)["found"][key]
        agree = have_one_distribution if CATALOGUE[key.split()[0]].is_random else are_close
        if our_size != their_size or not agree(ours, theirs):
            different.append(key)
    assert different == []
