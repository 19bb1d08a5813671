"""From sampled stacks to the functions that moved."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmark_ops.regressions.causes.functions import moved_functions
from benchmark_ops.runtime.call_stacks import profile_of, top_functions, typical
from tests.regressions.changes import change

ORIGINS = {"json": "standard", "numpy": "package"}


def profile(stacks, machine=1):
    """`stacks` has the seconds of each, whose functions are parted by spaces."""
    names = {name for stack in stacks for name in stack.split()}
    functions = {
        name: {"origin": ORIGINS.get(name.partition(".")[0], "own"), "place": "a.py:1"}
        for name in names
    }
    sampled = [(stack.split(), seconds * machine) for stack, seconds in stacks.items()]
    return profile_of([{"functions": functions, "stacks": sampled}])


def moves(good, bad, ratio, has_other_packages=False, **fields):
    regression = change(**{"metric": "step_time", "unit": "s", "ratio": ratio} | fields)
    found = moved_functions(good, bad, regression, has_other_packages).get("functions", ())
    return [(it.name, it.inside, pytest.approx(it.before), pytest.approx(it.after)) for it in found]


@pytest.mark.parametrize("machine", [0.5, 1, 2])
def test_the_machine_s_speed_moves_no_function(machine):
    good = profile({"main big": 80, "main small": 20})
    bad = profile({"main big": 80, "main small": 25}, machine)
    assert moves(good, bad, 1.05) == [("small", None, 20, 25)]
    assert moves(bad, good, 1 / 1.05) == [("small", None, 25 * machine, 20 * machine)]
    assert moves(good, bad, 1 / 1.05, metric="speed", unit="items/s") == [("small", None, 20, 25)]
    assert moves(good, bad, 1.05, metric="peak_memory", unit="B") == []


def test_a_library_counts_for_its_caller_unless_packages_differ():
    good = profile({"main f json.dumps": 10, "main g numpy.unique numpy._sort": 10})
    bad = profile({"main f json.dumps": 20, "main g numpy.unique numpy._hash": 30})
    assert moves(good, bad, 2.5) == [("g", None, 10, 30), ("f", None, 10, 20)]
    assert moves(good, bad, 2.5, has_other_packages=True)[0] == (
        "numpy._hash",
        "numpy.unique",
        0,
        30,
    )


def test_a_printed_time_blames_neither_set_up_nor_imports():
    fixed = {"a.<module> numpy.<module>": 50, "a.<module> load": 20, "a.<module> check": 20}
    good = profile(fixed | {"a.<module> work": 10})
    bad = profile(
        fixed
        | {"a.<module> numpy.<module>": 60, "a.<module> check": 19}
        | {"a.<module> work": 15, "a.<module>": 0},
        machine=2,
    )
    assert [name for name, *_ in moves(good, bad, 1.5, metric="took")] == ["work"]


def test_a_stall_in_one_pass_is_left_out():
    passes = [profile({"a": 1, "b": seconds}) for seconds in (1, 9, 1)]
    assert [function.share for function in top_functions(typical(passes))] == [0.5, 0.5]


STACKS = st.dictionaries(
    st.lists(st.sampled_from("abcd"), min_size=1, max_size=6).map(" ".join),
    st.floats(1, 100),
    min_size=1,
)


@given(STACKS, STACKS)
def test_no_time_is_lost_and_each_box_fits_in_the_one_above_it(before, after):
    good, bad = profile(before), profile(after)
    assert sum(seconds for _, seconds in good.stacks) == pytest.approx(sum(before.values()), 0.01)
    slower = change(metric="step_time", unit="s", ratio=1.5)
    path = []
    for box in moved_functions(good, bad, slower, False)["flame"]:
        assert box.depth <= len(path)
        path[box.depth :] = [box]
        if box.depth:
            assert box.before <= path[-2].before
            assert box.after <= path[-2].after
