import pytest

from benchmark_ops.errors import BadInput
from benchmark_ops.records import Options
from benchmark_ops.suite.builds import with_tag
from benchmark_ops.suite.definition import Suite
from benchmark_ops.suite.selection import select

SUITE = Suite.model_validate(
    {
        "name": "demo",
        "environments": {
            "torch": {
                "framework": "pytorch",
                "packages": ["torch>=2", "torchvision"],
                "image": "registry.example:5000/ml/torch:nightly",
            }
        },
        "benchmarks": [
            {"name": "net", "model": "resnet50", "environment": "torch"},
            {
                "name": "script[1]",
                "command": 'own=1; run "$extra" "$PATH" $own $timeout',
                "params": {"cuda": "11.8"},
                "matrix": {
                    "size": [1, 2],
                    "kind": ["a", "b"],
                    "exclude": [{"size": 2, "kind": "b"}],
                },
            },
        ],
    }
)


def selected(**options):
    return select(SUITE, Options(**options), "suite.yaml")


def test_only_takes_globs_and_exact_names_and_drops_unused_environments():
    for only in ("scr*", "script[1]"):
        suite, cases = selected(only=[only])
        assert {case.benchmark for case in cases} == {"script[1]"}
        assert list(suite.environments) == ["default"]


def test_set_collapses_an_axis_and_respects_exclude():
    _, cases = selected(overrides={"size": "2", "cuda": "12.10", "batch_size": "8"})
    assert [case.params for case in cases] == [
        {"batch_size": 8},
        {"cuda": "12.10", "size": 2, "kind": "a"},
    ]


def test_set_reaches_settings_and_variables_that_the_command_reads():
    suite, cases = selected(overrides={"timeout": "2m", "trials": "4", "extra": "x"})
    assert {(b.timeout, b.trials) for b in suite.benchmarks} == {(120, 4)}
    assert cases[-1].params["extra"] == "x"


def test_version_and_tag_change_only_the_framework_and_the_tag():
    environment = selected(framework_version="2.12.0", image_tag="v7").suite.environments["torch"]
    assert environment.packages == ["torch==2.12.0", "torchvision"]
    assert with_tag(environment.image, "v7") == "registry.example:5000/ml/torch:v7"


def test_a_case_keeps_its_id_whatever_else_is_chosen():
    assert selected().cases[1].id == selected(only=["scr*"], trials=2).cases[0].id


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"only": ["nte"]}, "selects nothing; did you mean 'net'"),
        ({"overrides": {"sise": "1"}}, "did you mean 'size'"),
        ({"overrides": {"own": "2"}}, "no chosen benchmark has this param"),
        ({"overrides": {"PATH": "/tmp"}}, "no chosen benchmark has this param"),
        ({"overrides": {"LD_PRELOAD": "x.so"}}, "no chosen benchmark has this param"),
        ({"overrides": {"batch_size": "many"}}, "batch_size: should be a valid integer"),
        ({"overrides": {"trials": "0"}}, "trials: should be greater"),
        ({"framework_version": "1 @ https://example.org/x.whl"}, "is not a version"),
        ({"framework_version": "2", "only": ["scr*"]}, "exactly one framework"),
        ({"image_tag": "x@sha256:0"}, "not an image tag"),
    ],
)
def test_options_cannot_go_beyond_the_suite(options, cause):
    with pytest.raises(BadInput, match=f"^suite.yaml: .*{cause}"):
        selected(**options)


def test_a_batch_sweep_is_a_case_for_each_size():
    _, cases = selected(only=["net"], overrides={"batch_size": "fast"})
    assert [case.params["batch_size"] for case in cases] == [1, 2, 4, 8, 16, 32, 64, 128, 256]


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("shape", "3x224", "takes a shape like"),
        ("stride", "2", "resnet50 has no stride"),
        ("device", "tpu", "device"),
    ],
)
def test_a_model_refuses_what_it_cannot_take(key, value, cause):
    with pytest.raises(BadInput, match=cause):
        selected(only=["net"], overrides={key: value})
