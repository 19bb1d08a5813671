"""What differs between a good run of a case and a bad one."""

import pytest

from benchmark_ops.records import ProfiledResult
from benchmark_ops.regressions.causes.differences import differences, moved_kernels
from tests.regressions.nights import case


def built(**fields):
    hardware = {"kind": "cpu", "cpu": "x86", "system": "Linux"}
    usual = {"tool": "1", "python": "3.12", "packages": {"torch": "1"}, "lock": "a"}
    usual |= {"hardware": hardware, "variables": {}, "settings": {}}
    return ProfiledResult(**dict(case()) | {"provenance": usual | fields})


def profiled(**seconds):
    kernels = [
        {"name": name, "seconds": time, "calls": 1, "share": 0} for name, time in seconds.items()
    ]
    return ProfiledResult(**dict(case()), profile={"kernels": kernels})


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, []),
        ({"packages": {"torch": "2"}, "lock": "b"}, [("package", "torch", "1", "2")]),
        ({"lock": "b"}, [("package", "a rebuilt wheel", "a", "b")]),
        ({"lock": None}, []),
        ({"settings": {"tf32": True}}, [("setting", "tf32", None, "true")]),
        ({"variables": {"CUDA_VISIBLE_DEVICES": "1"}}, []),
    ],
)
def test_what_differs_in_a_build(fields, expected):
    found = differences(built(), built(**fields))
    assert [tuple(difference.model_dump().values()) for difference in found] == expected


def test_an_imported_result_has_nothing_to_differ_in():
    assert differences(built(python=""), built()) == []


@pytest.mark.parametrize(
    ("after", "names"),
    [
        ({"a": 10, "b": 11.1}, "ab"),  # a tenth of the largest move is enough
        ({"a": 10, "b": 10.9}, "a"),
        ({"a": 20, "b": 10}, ""),
        ({"a": 20, "c": 11, "d": 12, "e": 13, "f": 14, "g": 15}, "gfedc"),
        ({}, ""),
    ],
)
def test_the_five_kernels_that_moved_most_are_named(after, names):
    moved = moved_kernels(profiled(a=20, b=10).profile.kernels, profiled(**after).profile.kernels)
    assert [kernel.name for kernel in moved] == list(names)
