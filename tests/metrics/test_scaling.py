import pytest

from benchmark_ops.metrics.scaling import scaling_efficiency
from benchmark_ops.records import Metric, Result


def result(**metrics):
    described = {
        name: Metric(value=value, unit=unit, better="higher")
        for name, (value, unit) in metrics.items()
    }
    return Result(id="c", benchmark="b", environment="e", params={}, status="ok", metrics=described)


def test_it_is_of_the_speed_in_one_unit_and_never_of_an_accuracy():
    one = result(accuracy=(0.7, None), read=(500, "MB/s"))
    two = result(accuracy=(0.7, None), read=(0.9, "GB/s"))
    assert scaling_efficiency(two, one, 2).value == pytest.approx(0.9)
    assert scaling_efficiency(result(accuracy=(0.7, None)), one, 2) is None


def test_one_host_may_lack_the_speed():
    efficiency = scaling_efficiency(result(speed=(9, None)), result(accuracy=(0.7, None)), 2)
    assert (efficiency.value, efficiency.reason[:21]) == (None, "one host has no speed")
