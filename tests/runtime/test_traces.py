import json

import pytest

from benchmark_ops.records import Capture
from benchmark_ops.runtime.traces import top_kernels


def test_an_operators_time_leaves_out_its_callees_on_the_same_thread():
    events = [
        ("outer", 0, 100, 1),
        ("inner", 10, 60, 1),
        ("inner", 70, 30.001, 1),
        ("other", 5, 40, 2),
    ]
    trace = [
        {"ph": "X", "cat": "op", "name": n, "ts": t, "dur": d, "pid": 1, "tid": i}
        for n, t, d, i in events
    ]
    trace.append(
        {"ph": "X", "cat": "python", "name": "all", "ts": 0, "dur": 999, "pid": 1, "tid": 1}
    )
    content = json.dumps({"traceEvents": trace}).encode()
    kernels = top_kernels(content, Capture(steps=2, kernel_categories=["op"]))
    assert [(k.name, k.calls) for k in kernels] == [("inner", 1), ("other", 0.5), ("outer", 0.5)]
    assert [k.seconds * 1e6 for k in kernels] == pytest.approx([45, 20, 5], abs=0.01)


def test_a_call_may_be_a_beginning_and_an_end():
    trace = [
        {"ph": phase, "cat": "op", "name": "conv", "ts": t, "pid": 1, "tid": 1}
        for phase, t in [("B", 5), ("E", 12)]
    ]
    [kernel] = top_kernels(
        json.dumps({"traceEvents": trace}).encode(), Capture(steps=1, kernel_categories=["op"])
    )
    assert kernel.seconds == pytest.approx(7e-6)
